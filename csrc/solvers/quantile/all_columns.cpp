#include "solvers/quantile/all_columns.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <random>
#include <ranges>
#include <utility>

#include "design/dense/row_design.hpp"
#include "linalg/svd.hpp"
#include "solvers/quantile/interior_point.hpp"
#include "solvers/quantile/vertex.hpp"
#include "solvers/quantile/weak_directions.hpp"

namespace fastfit {
namespace {

PinballFit solve_inside(const PinballProgram& program, Vector start, double z_scale,
                        const Options& options) {
  InteriorPoint method(program, std::move(start), z_scale);
  Result result = method.run(options);
  return {std::move(result), method.dual()};
}

PinballFit solve_whole(const PinballProgram& program, Vector start, double z_scale,
                       const Options& options) {
  PinballFit fit = solve_inside(program, std::move(start), z_scale, options);
  Result& result = fit.result;
  if (result.stop == Stop::callback) return fit;
  result.x = program.is_dense()
                 ? with_exact_zeros(program, move_to_vertex(program, std::move(result.x)))
                 : without_negligible(program, std::move(result.x));
  result.history.back() = result.objective = program.objective(program.residuals(result.x));
  return fit;
}

// For a result that was found in other variables, and had the objective `promised` there.
void take_true_objective(const PinballProgram& program, double promised, double z_scale,
                         Result& result) {
  result.history.back() = result.objective = program.objective(program.residuals(result.x));
  // The coefficients can be so large that their rounding spoils the fit.
  const double rounding_error = std::abs(result.objective - promised);
  if (result.stop == Stop::converged && rounding_error > 1e-6 * std::max(promised, 1e-4 * z_scale))
    result.stop = Stop::nearly_dependent;
}

// Solves `replaced`, and gives the result in the variables of `original`, the same program before.
PinballFit solve_replaced(const PinballProgram& original, const PinballProgram& replaced,
                          double z_scale, const Options& options) {
  Options own = options;
  if (options.callback) {
    own.callback = [&](Result so_far) {
      so_far.x = replaced.to_original(so_far.x);
      return options.callback(so_far);
    };
  }
  PinballFit fit = solve_inside(replaced, Vector(replaced.size()), z_scale, own);
  Result& result = fit.result;
  if (result.stop != Stop::callback) result.x = move_to_vertex(replaced, std::move(result.x));
  const double promised = replaced.objective(replaced.residuals(result.x));
  result.x = with_exact_zeros(original, replaced.to_original(result.x));
  take_true_objective(original, promised, z_scale, result);
  return fit;
}

// A few rows of a program, copied out in its variables, as a program of their own.
class RowSubset {
 public:
  // With `mixtures`, rows are given in so many mixtures of the variables instead.
  RowSubset(const PinballProgram& whole, Index most_rows, Index mixtures = 0)
      : whole_(whole), mixtures_(mixtures), size_(mixtures > 0 ? mixtures : whole.size()) {
    table_.reserve(most_rows * (size_ + 2));
  }

  // Costs are the whole program's `above`.
  void add(const Vector& row, double y, double cost) {
    table_.insert(table_.end(), row.begin(), row.end());
    table_.insert(table_.end(), {y, cost});
  }

  void add(Index i, double factor = 1) {
    if (whole_.above[i] > 0) add(whole_.row(i), whole_.y[i], factor * whole_.above[i]);
  }

  // One row that stands for many on the same side of the fit. Its loss is at most theirs, and equal
  // as long as they all stay there.
  void add_mean(const std::vector<signed char>& sides, int side) {
    Vector costs(whole_.rows());
    double total = 0;
    for (Index i = 0; i < std::ssize(sides); ++i)
      total += costs[i] = sides[i] == side ? whole_.above[i] : 0;
    if (total == 0) return;
    scale_by(1 / total, costs);
    add(whole_.project(costs), dot(costs, whole_.y), total);
  }

  bool empty() const { return table_.empty(); }

  Result solve(Vector l1, std::span<const Interval> bounds, Pinball slopes, const Vector& start,
               double z_scale, const Options& options, bool exactly) const {
    const Index size = size_;
    const Index rows = std::ssize(table_) / (size + 2);
    const auto column = [&](Index j) {
      return Values{reinterpret_cast<const char*>(&table_[j]), (size + 2) * type_size(Type::f64),
                    Type::f64};
    };
    const RowDesign x({column(0), rows, size});
    const Dataset data{x, {{column(size), rows}}, Column{column(size + 1), rows}, false};
    // The rows are already standardised, with the intercept's ones among their columns.
    ColumnSummary identity{Scaling(data.width()), Vector(padded(data.width())),
                           Vector(data.width()), slopes.above};
    for (Index j = 0; j < size; ++j)
      identity.squares[j] = mixtures_ > 0 || whole_.is_free(j) ? identity.weight : 0;
    const Coordinates coordinates(data, identity, 1, 0);
    l1.push_back(0);
    const PinballProgram program(data, coordinates, l1, bounds, slopes);
    Vector point = start;
    point.push_back(0);
    Result result = (exactly ? solve_whole : solve_inside)(program, point, z_scale, options).result;
    result.x.pop_back();
    return result;
  }

 private:
  const PinballProgram& whole_;
  Index mixtures_;
  Index size_;
  Vector table_;  // Row-major: variables, y, cost.
};

// Without a penalty, a wide program sees only the span of its rows. A fit in the singular vectors
// has the least norm, and a time that is linear in the columns.
Result solve_in_row_span(const PinballProgram& program, Pinball slopes, double z_scale,
                         const Options& options) {
  Matrix rows(program.size(), program.rows());
  for_each_chunk(partition_by_cost(program.rows(), 8 * program.size()), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      if (program.above[i] > 0) std::ranges::copy(program.row(i), &rows(0, i));
    }
  });
  const Svd svd = singular_value_decomposition(std::move(rows));
  const double rounding = 1e-15 * std::sqrt(program.size()) * svd.values[0];
  const Index rank =
      std::ranges::count_if(svd.values, [&](double value) { return value > rounding; });
  const double root = std::sqrt(program.rows());  // Gives the mixtures a mean square of one.
  RowSubset mixed(program, program.rows(), rank);
  Vector row(rank);
  for (Index i = 0; i < program.rows(); ++i) {
    for (Index k = 0; k < rank; ++k) row[k] = root * svd.vt(k, i);
    if (program.above[i] > 0) mixed.add(row, program.y[i], program.above[i]);
  }
  Result result = mixed.solve(Vector(rank), {}, slopes, Vector(rank), z_scale, options, true);
  Vector x(program.size());
  for (Index k = 0; k < rank; ++k) axpy(root * result.x[k] / svd.values[k], svd.u.column(k), x);
  result.x = std::move(x);
  take_true_objective(program, result.objective, z_scale, result);
  return result;
}

// −1 or 1 for rows safely below or above the fit, and 0 for about `keep` rows nearest it in rank.
std::vector<signed char> guess_sides(const PinballProgram& program, const Vector& r,
                                     const std::vector<Index>& sample, Index rows, Index keep) {
  Vector sorted;
  for (const Index i : sample) {
    if (program.above[i] > 0) sorted.push_back(r[i]);
  }
  std::ranges::sort(sorted);
  const Index zero = std::ranges::lower_bound(sorted, 0.0) - sorted.begin();
  const Index reach = std::ssize(sorted) * keep / rows / 2;
  const double low = std::min(sorted[std::max<Index>(zero - reach, 0)], 0.0);
  const double high = std::max(sorted[std::min(zero + reach, std::ssize(sorted) - 1)], 0.0);
  std::vector<signed char> sides(rows);
  for (Index i = 0; i < rows; ++i)
    sides[i] = static_cast<signed char>((r[i] > high) - (r[i] < low));
  return sides;
}

}  // namespace

PinballFit fit_all_columns(const PinballProblem& problem, const Plan& plan, Vector start,
                           const Options& options) {
  const auto& [data, coordinates, l1, slopes, z_scale, bounds] = problem;
  PinballProgram program = problem.program(plan.finds_vertex);
  const bool is_wide = program.size() > std::max<Index>(2 * data.rows(), 100);
  const bool can_move = std::ranges::any_of(std::views::iota(Index{0}, program.size()),
                                            [&](Index j) { return program.is_free(j); });
  if (is_wide && can_move && program.is_dense() && program.penalised().empty() && !options.callback)
    return {solve_in_row_span(program, slopes, z_scale, options), {}};
  std::vector<Index> nearly_dependent = replace_weak_directions(program);
  if (!nearly_dependent.empty()) {
    PinballFit fit = program.is_dense()
                         ? solve_replaced(problem.program(), program, z_scale, options)
                         : solve_whole(program, std::move(start), z_scale, options);
    Result& result = fit.result;
    if (!program.is_dense() && result.stop == Stop::converged) result.stop = Stop::nearly_dependent;
    if (result.stop != Stop::converged) result.unproven = std::move(nearly_dependent);
    return fit;
  }
  const Index rows = data.rows();
  // A sample of m rows misplaces about n·√(p / m) rows, so the two costs balance near (n²p)^⅓.
  auto sample_size = static_cast<Index>(2 * std::cbrt(square(rows) * program.size()));
  // A callback is to see the iterates of the problem that it was given.
  const bool reduce = plan.takes_row_subsets && !options.callback;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): results must repeat.
  for (; reduce && 4 * sample_size < rows; sample_size *= 2) {
    std::vector<Index> sample(sample_size);
    std::optional<RowSubset> pilot(std::in_place, program, sample_size);
    for (Index k = 0; k < sample_size; ++k) {
      const Index first = k * rows / sample_size;
      sample[k] = first + static_cast<Index>(random() % ((k + 1) * rows / sample_size - first));
      pilot->add(sample[k], static_cast<double>(rows) / sample_size);
    }
    if (pilot->empty()) continue;
    Options rough = options;
    rough.tol = 1e-4;
    start = pilot->solve(l1, bounds, slopes, start, z_scale, rough, false).x;
    pilot.reset();
    std::vector<signed char> sides =
        guess_sides(program, program.residuals(start), sample, rows, 3 * sample_size / 2);

    for (int repairs = 0; repairs < 4; ++repairs) {
      RowSubset near(program, std::ranges::count(sides, 0) + 2);
      for (Index i = 0; i < rows; ++i) {
        if (sides[i] == 0) near.add(i);
      }
      near.add_mean(sides, -1);
      near.add_mean(sides, 1);
      Result result = near.solve(l1, bounds, slopes, start, z_scale, options, true);
      const Vector r = program.residuals(result.x);
      Index misplaced = 0;
      for (Index i = 0; i < rows; ++i) {
        if (sides[i] * r[i] >= 0) continue;
        sides[i] = 0;
        ++misplaced;
      }
      result.history.back() = result.objective = program.objective(r);
      if (misplaced == 0 || result.stop == Stop::max_iter) return {std::move(result), {}};
      if (misplaced > sample_size / 4) break;
    }
  }
  return solve_whole(program, std::move(start), z_scale, options);
}

}  // namespace fastfit
