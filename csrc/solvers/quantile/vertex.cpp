#include "solvers/quantile/vertex.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "linalg/triangular.hpp"
#include "runtime/interrupt.hpp"
#include "solvers/solver.hpp"

namespace fastfit {
namespace {

// The rows held at zero residual, as Q·R by Gram–Schmidt. Directions that no row sees are held too.
class ActiveRows {
 public:
  explicit ActiveRows(Index size) : q_(size, size), r_(size, size), freedom_(size, 1.0) {}

  Index count() const { return std::ssize(rows_); }

  // Twice, since once leaves too much behind when most of v goes.
  Vector orthogonalize(Vector& v) const {
    Vector parts(count());
    for (int sweep = 0; sweep < 2; ++sweep) {
      for (Index k = 0; k < count(); ++k) {
        const double part = dot(q_.column(k), v);
        axpy(-part, q_.column(k), v);
        parts[k] += part;
      }
    }
    return parts;
  }

  // `row` is −1 for a direction.
  void hold(Index row, Vector v) {
    const Index k = count();
    std::ranges::copy(orthogonalize(v), &r_(0, k));
    r_(k, k) = norm(v);
    axpy(1 / r_(k, k), v, q_.column(k));
    for (Index j = 0; j < q_.rows(); ++j) freedom_[j] -= square(q_(j, k));
    rows_.push_back(row);
  }

  Vector freest_axis() const {
    Vector axis(q_.rows());
    axis[std::ranges::max_element(freedom_) - freedom_.begin()] = 1;
    return axis;
  }

  // Moves x so that the held rows' residuals vanish, and so do its parts along the held directions.
  void settle(const Vector& residuals, Vector& x) const {
    Vector amounts(count());
    for (Index k = 0; k < count(); ++k)
      amounts[k] = rows_[k] < 0 ? -r_(k, k) * dot(q_.column(k), x) : residuals[rows_[k]];
    solve_upper_transposed(r_, amounts);
    for (Index k = 0; k < count(); ++k) axpy(amounts[k], q_.column(k), x);
  }

 private:
  Matrix q_;
  Matrix r_;
  Vector freedom_;
  std::vector<Index> rows_;
};

// The first row whose residual reaches zero as the fit moves by sign·change, or −1.
Index first_to_vanish(const Vector& r, const std::vector<char>& is_above, const Vector& change,
                      double sign) {
  // Smaller changes are rounding: the row lies in the span of the held ones.
  const double least = 1e-9 * std::max(largest_magnitude(change), 1e-2);
  Index first = -1;
  double nearest = std::numeric_limits<double>::infinity();
  for (Index i = 0; i < std::ssize(r); ++i) {
    const double speed = (is_above[i] ? sign : -sign) * change[i];
    if (std::abs(r[i]) < nearest * speed && speed > least) {
      nearest = std::abs(r[i]) / speed;
      first = i;
    }
  }
  return first;
}

// Puts the variables that are so near zero, if penalised, or so near a bound, exactly there.
Vector at_near_kinks(const PinballProgram& program, Vector x, double negligible) {
  for (Index k = 0; k < std::ssize(program.penalised()); ++k) {
    const double kink = program.y[program.data_rows() + k];
    double& value = x[program.penalised()[k]];
    if (std::abs(value - kink) <= negligible) value = kink;
  }
  return x;
}

}  // namespace

// Until a residual changes sign the objective is linear. So each step goes downhill, or level,
// within the held rows' null space until one more residual vanishes.
Vector move_to_vertex(const PinballProgram& program, Vector x) {
  const Vector start = x;
  Vector r = program.residuals(x);
  const double start_objective = program.objective(r);
  std::vector<char> is_above(r.size());
  Vector slopes(r.size());
  for (Index i = 0; i < program.rows(); ++i) {
    is_above[i] = static_cast<char>(r[i] >= 0);
    slopes[i] = is_above[i] ? program.above[i] : -program.below[i];
  }
  const Vector downhill = program.project(slopes);
  ActiveRows active(program.size());
  for (Index j = 0; j < program.size(); ++j) {
    if (program.is_free(j)) continue;
    Vector axis(program.size());
    axis[j] = 1;
    active.hold(-1, axis);
  }
  while (active.count() < program.size()) {
    check_interrupt();
    Vector direction = downhill;
    active.orthogonalize(direction);
    if (norm(direction) <= 1e-13 * norm(downhill)) {
      direction = active.freest_axis();
      active.orthogonalize(direction);
    }
    scale_by(1 / norm(direction), direction);
    const Vector change = program.multiply(direction);
    Index row = first_to_vanish(r, is_above, change, 1);
    if (row < 0) row = first_to_vanish(r, is_above, change, -1);
    active.hold(row, row < 0 ? direction : program.row(row));
    if (row < 0) continue;
    const double step = r[row] / change[row];
    axpy(step, direction, x);
    axpy(-step, change, r);
  }
  for (int pass = 0; pass < 2; ++pass) active.settle(program.residuals(x), x);
  // Only rows that are nearly dependent can spoil the vertex.
  const double rounding = 1e-12 * (start_objective + norm(start));
  if (!(program.objective(program.residuals(x)) <= start_objective + rounding)) x = start;
  return x;
}

Vector with_exact_zeros(const PinballProgram& program, Vector x) {
  if (program.penalised().empty()) return x;
  const Vector r = program.residuals(x);
  const double before = program.objective(r);
  const double rounding = 1e-14 * std::min(before, norm(r));
  // A far row can make one variable so large that the others look like its rounding.
  for (const double share : {1e-12, 1e-16, 1e-20, 1e-24, 1e-28}) {
    const double negligible = share * largest_magnitude(x) + rounding;
    Vector zeroed = at_near_kinks(program, x, negligible);
    if (zeroed == x) break;
    if (program.objective(program.residuals(zeroed)) <= before * (1 + 1e-9)) return zeroed;
  }
  return x;
}

Vector without_negligible(const PinballProgram& program, Vector x) {
  const double before = program.objective(program.residuals(x));
  for (const double share : {1e-6, 1e-7, 1e-8, 1e-9, 1e-10}) {
    Vector zeroed = at_near_kinks(program, x, share * before);
    if (program.objective(program.residuals(zeroed)) <= before * (1 + 1e-9)) return zeroed;
  }
  return x;
}

}  // namespace fastfit
