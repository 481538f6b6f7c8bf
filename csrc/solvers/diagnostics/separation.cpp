#include "solvers/diagnostics/separation.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "solvers/diagnostics/weighted_root.hpp"

namespace fastfit {
namespace {

// Those with a coefficient within a tenth of the largest.
std::vector<Index> main_columns(const Coordinates& coordinates, const Vector& x) {
  Vector sizes(coordinates.features());
  for (Index at = 0; at < coordinates.size(); ++at) {
    const Index j = at % coordinates.stride();
    if (j < coordinates.features()) sizes[j] = std::max(sizes[j], std::abs(x[at]));
  }
  const double largest = largest_magnitude(sizes);
  std::vector<Index> columns;
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (sizes[j] > 0.1 * largest) columns.push_back(j);
  }
  return columns;
}

}  // namespace

std::vector<Index> unpenalised_among(const Problem& problem, const Vector& x,
                                     std::span<const Index> columns) {
  const auto is_loose = [&](Index j) {
    for (Index at = j; at < std::ssize(x); at += problem.coordinates.stride()) {
      if (!problem.penalty.holds_back(at, x[at])) return !problem.penalty.ridge_blocks().couples(j);
    }
    return false;
  };
  std::vector<Index> found;
  std::ranges::copy_if(columns, std::back_inserter(found), is_loose);
  return found;
}

Separation separates_all_rows(const Problem& problem, const Vector& x, const Extremes& extremes) {
  for (Index at = 0; at < std::ssize(x); ++at) {
    if (x[at] != 0 && problem.penalty.holds_back(at, x[at])) return std::nullopt;
  }
  // A smooth curve runs off as a straight line, which costs nothing.
  const RidgeBlocks& blocks = problem.penalty.ridge_blocks();
  if (blocks.value(x) > 1e-7 * problem.loss.size + blocks.noise(x)) return std::nullopt;
  if (!(extremes.worst_loss < problem.loss.separated_loss)) return std::nullopt;
  // Offsets may be what puts the rows on their sides, and they do not grow with the coefficients.
  // But a fit that leaves no row any loss says nothing of its coefficients either.
  const bool has_loss = extremes.worst_loss > 1e-9 * problem.loss.size;
  if (has_loss &&
      !(problem.objective.extremes(moved(x, 1e6, x)).worst_loss <= extremes.worst_loss / 2))
    return std::nullopt;
  return main_columns(problem.coordinates, x);
}

Separation separates_some_rows(const Task& task, const Problem& problem, const Vector& x,
                               std::span<const Index> columns) {
  const double saturated = 1e-7 * problem.loss.size;  // As of a probability this near 0 or 1.
  const std::vector<Index> unpenalised = unpenalised_among(problem, x, columns);
  if (unpenalised.empty()) return std::nullopt;
  auto centred = std::make_unique<OwnedProblem>(task, problem.coordinates);
  Vector point = x;
  const Rank of_unsaturated = centred_root(task, centred, point, unpenalised, saturated).rank();
  const Rank of_all =
      WeightedRoot(problem, task.source.shape(), Vector(x.size()), unpenalised).rank();
  if (of_unsaturated.count >= of_all.count) return std::nullopt;
  std::vector<Index> separating;
  std::ranges::set_difference(of_unsaturated.dependent, of_all.dependent,
                              std::back_inserter(separating));
  return separating.empty() ? main_columns(problem.coordinates, x) : separating;
}

}  // namespace fastfit
