#include "solvers/diagnostics/weighted_root.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "linalg/column_basis.hpp"
#include "moments/normal_factor.hpp"

namespace fastfit {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

}  // namespace

WeightedRoot::WeightedRoot(const Problem& problem, const Shape& shape, const Vector& x,
                           std::span<const Index> columns, double least_curvature)
    : coordinates_(problem.coordinates),
      shape_(shape),
      columns_(columns),
      root_(problem.objective.hessian_root(x, columns, least_curvature)),
      summary_(coordinates_.summary()) {
  for (Index position = 0; position < std::ssize(columns); ++position) {
    // A coupled column keeps its variable even if it is constant among these rows.
    if (!problem.penalty.ridge_blocks().couples(columns[position])) measure_column(position);
  }
}

// A column's product with the ones gives its mean, and what is left of it its standard deviation.
void WeightedRoot::measure_column(Index position) {
  const Index count = std::ssize(columns_);
  double curvature = 0;
  double sum = 0;
  for (Index first = 0; first < root_.cols(); first += count + 1) {
    curvature += square(norm(root_.column(first + count)));
    sum += dot(root_.column(first + position), root_.column(first + count));
  }
  const double mean = coordinates_.has_intercept() ? sum / curvature : 0;
  double squares = 0;
  for (Index first = 0; first < root_.cols(); first += count + 1) {
    Vector centred(root_.column(first + position).begin(), root_.column(first + position).end());
    axpy(-mean, root_.column(first + count), centred);
    squares += dot(centred, centred);
  }

  // From here on in X's own units.
  const Index j = columns_[position];
  const double move = mean / coordinates_.inverse_unit(j);
  const double centre = coordinates_.mean(j) + move;
  // With less, the column would count as constant and lose its coefficient.
  const double least = 16 * kEpsilon * std::max(std::abs(centre), std::abs(move));
  const double deviation =
      std::max(std::sqrt(squares / curvature) / coordinates_.inverse_unit(j), least);
  if (!std::isnormal(deviation)) return;
  // Within these, the root loses two digits at most, and nothing overflows.
  is_centred_ &= std::abs(move) <= 100 * deviation &&
                 std::abs(std::log2(deviation / coordinates_.standard_deviation(j))) <= 20;
  const double scale = std::ldexp(1.0, -std::ilogb(deviation));
  const bool shiftable = summary_.scaling.shiftable[j];
  summary_.scaling.scale[j] = scale;
  summary_.scaling.shift[j] = shiftable ? centre : 0;
  summary_.offset[j] = shiftable ? 0 : centre * scale;
  summary_.squares[j] = square(deviation * scale) * summary_.weight;
}

std::vector<StepVariable> WeightedRoot::variables(double derivative_rms) const {
  const Index count = std::ssize(columns_);
  const Vector computed = column_noise(shape_, summary_, true);
  const Vector stored = column_noise(shape_, summary_, false);
  std::vector<StepVariable> intercepts;
  std::vector<StepVariable> slopes;
  for (Index k = 0; k < coordinates_.outputs(); ++k) {
    const Index first_place = k * coordinates_.stride();
    const Index first_column = k * (count + 1);
    // The floor is for a loss that is flat in every row.
    const double ones = std::max(norm(root_.column(first_column + count)), 1e-30);
    const double rounding = 16 * kEpsilon;
    if (coordinates_.has_intercept()) {
      intercepts.push_back({first_place + coordinates_.features(), first_column + count,
                            rounding * ones, rounding * ones, rounding * derivative_rms});
    }
    for (Index position = 0; position < count; ++position) {
      const Index j = columns_[position];
      const double to_row =
          coordinates_.inverse_unit(j) / summary_.scaling.scale[j] / std::sqrt(summary_.weight);
      const double of_length = rounding * norm(root_.column(first_column + position));
      slopes.push_back({first_place + j, first_column + position,
                        of_length + computed[j] * to_row * ones,
                        of_length + stored[j] * to_row * ones,
                        (of_length / ones + computed[j] * to_row) * derivative_rms});
    }
  }
  intercepts.insert(intercepts.end(), slopes.begin(), slopes.end());
  return intercepts;
}

Rank WeightedRoot::rank() const {
  std::vector<StepVariable> all = variables(0);
  // Only differences between classes count, so the last class's variables depend on the others'.
  const Index distinct = std::max<Index>(coordinates_.outputs() - 1, 1) * coordinates_.stride();
  std::erase_if(all, [&](const StepVariable& variable) { return variable.place >= distinct; });
  Matrix free_columns(root_.rows(), std::ssize(all));
  Vector noise(all.size());
  for (Index i = 0; i < std::ssize(all); ++i) {
    std::ranges::copy(root_.column(all[i].column), &free_columns(0, i));
    noise[i] = 4 * all[i].storage_noise;
  }
  const ColumnBasis found = find_column_basis(free_columns, noise, free_columns.cols());
  std::vector<Index> dependent;
  for (const Index i : found.dependent) {
    const Index j = all[i].place % coordinates_.stride();
    if (j < coordinates_.features()) dependent.push_back(j);
  }
  return {std::ssize(found.basis), sorted_union(std::move(dependent), {})};
}

WeightedRoot centred_root(const Task& task, std::unique_ptr<OwnedProblem>& owned, Vector& x,
                          std::span<const Index> columns, double least_curvature) {
  // Each move of the centre can uncover another 14 digits of a column, and a double has 308.
  constexpr int kMostMoves = 25;
  const Shape& shape = task.source.shape();
  for (int moves = 0;; ++moves) {
    WeightedRoot root(owned->problem, shape, x, columns, least_curvature);
    if (root.is_centred() || moves == kMostMoves) return root;
    const Coordinates& old = owned->coordinates;
    Coordinates centred(shape, root.summary(), old.outputs(), old.y_shift(), old.units());
    x = centred.from_other(old, x);
    owned = std::make_unique<OwnedProblem>(task, std::move(centred));
  }
}

}  // namespace fastfit
