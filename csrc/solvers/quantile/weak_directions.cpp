#include "solvers/quantile/weak_directions.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"
#include "runtime/interrupt.hpp"
#include "solvers/quantile/normal_equations.hpp"
#include "solvers/solver.hpp"

namespace fastfit {
namespace {

constexpr double kSafeLength = 1e-4;
constexpr double kJitter = 1e-12;
constexpr double kTolerance = 1e-8;

// Of a row after the data's. A bound's is nothing, as it lengthens no direction.
double two_sided_cost(const PinballProgram& program, Index row) {
  return std::min(program.above[row], program.below[row]);
}

// With these, each variable has unit length in the data's rows, and its cost in the penalty's.
Vector row_weights(const PinballProgram& program) {
  Vector weights = program.above;
  const std::span<double> of_data = std::span(weights).first(program.data_rows());
  scale_by(1 / total_weight(of_data.data(), program.data_rows()), of_data);
  for (Index i = program.data_rows(); i < program.rows(); ++i)
    weights[i] = square(two_sided_cost(program, i));
  return weights;
}

// Whether every free slope has a penalty that keeps it from being weak.
bool penalty_lengthens_all(const PinballProgram& program) {
  Index free_slopes = 0;
  for (Index j = 0; j + 1 < program.size(); ++j) free_slopes += program.is_free(j);
  Index held_slopes = 0;
  for (Index i = program.data_rows(); i < program.rows(); ++i)
    held_slopes += two_sided_cost(program, i) >= kSafeLength;
  return held_slopes >= free_slopes;
}

// More rows can only lengthen a direction, so a sample can show that there is no weak one.
bool sample_is_independent(const PinballProgram& program, const Vector& weights) {
  const Index every = std::max<Index>(program.data_rows() / (2048 + 16 * program.size()), 1);
  Matrix gram = program.gram(weights, every);
  for (Index j = 0; j < program.size(); ++j) gram(j, j) += program.is_free(j) ? 0 : 1;
  return cholesky(gram) && smallest_singular_value(gram, Vector(program.size(), 1.0)) > kSafeLength;
}

class DirectionSearch {
 public:
  DirectionSearch(const PinballProgram& program, const Vector& weights)
      : program_(program), weights_(weights), equations_(program, weights, kJitter) {}

  // Of unit length, if there is one.
  std::optional<Vector> find() const {
    Vector v = irregular_vector(program_.size());
    for (Index j = 0; j < program_.size(); ++j) v[j] *= program_.is_free(j);
    keep_weak_part(v);
    if (!exceeds_rounding(v, squared_lengths(v))) return std::nullopt;
    // This drops the part along exact dependencies, which would only inflate the coefficients.
    v = seen_part(v);
    keep_weak_part(v);
    const Squares squares = squared_lengths(v);
    // Where the penalty makes the length, the method copes: it weights those rows as it needs to.
    if (!exceeds_rounding(v, squares) || squares.data < squares.penalty / 100) return std::nullopt;
    scale_by(1 / std::sqrt(squares.data + squares.penalty), v);
    return v;
  }

 private:
  struct Squares {
    double data = 0;
    double penalty = 0;
  };

  // Multiplies a direction of length s by s² / (s² + jitter). The products are the rows' own, and
  // keep the digits that the Gram matrix has lost.
  Vector seen_part(const Vector& v) const {
    check_interrupt();
    Vector image = program_.multiply(v);
    for (Index i = 0; i < program_.rows(); ++i) image[i] *= weights_[i];
    Vector part = program_.project(image);
    equations_.solve(part, kTolerance);
    return part;
  }

  // Four rounds take a direction of length 1e-5 down to rounding.
  void keep_weak_part(Vector& v) const {
    const double before = norm(v);
    for (int round = 0; round < 4; ++round) axpy(-1, seen_part(v), v);
    if (!(norm(v) > 1e-9 * before)) std::ranges::fill(v, 0.0);
  }

  Squares squared_lengths(const Vector& v) const {
    const Vector image = program_.multiply(v);
    Squares squares;
    for (Index i = 0; i < program_.rows(); ++i)
      (i < program_.data_rows() ? squares.data : squares.penalty) += weights_[i] * square(image[i]);
    return squares;
  }

  bool exceeds_rounding(const Vector& v, Squares squares) const {
    return std::sqrt(squares.data) > program_.rounding(v);
  }

  const PinballProgram& program_;
  const Vector& weights_;
  NormalEquations equations_;
};

}  // namespace

std::vector<Index> replace_weak_directions(PinballProgram& program) {
  if (penalty_lengthens_all(program)) return {};
  const Vector weights = row_weights(program);
  if (program.is_dense() && sample_is_independent(program, weights)) return {};
  std::vector<Index> involved;
  for (Index round = 0; round < std::min(program.size(), program.data_rows()); ++round) {
    const std::optional<Vector> direction = DirectionSearch(program, weights).find();
    if (!direction) break;
    const Vector original = program.to_original(*direction);
    const double largest = largest_magnitude(original);
    for (Index j = 0; j + 1 < program.size(); ++j) {
      if (std::abs(original[j]) >= 0.01 * largest) involved.push_back(j);
    }
    if (!program.is_dense()) break;
    const auto size_of = [](double entry) { return std::abs(entry); };
    program.replace(std::ranges::max_element(*direction, {}, size_of) - direction->begin(),
                    *direction);
  }
  return sorted_union(std::move(involved), {});
}

}  // namespace fastfit
