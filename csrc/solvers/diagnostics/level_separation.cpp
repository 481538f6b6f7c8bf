#include "solvers/diagnostics/level_separation.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/smooth/quasi_newton.hpp"

namespace fastfit {

Separation find_separating_levels(const Problem& problem, const Result& result,
                                  std::span<const Index> unpenalised, const Shape& shape) {
  // Of the scores. A separating step is 1, or less where several columns or classes share it.
  constexpr double kLongStep = 0.2;
  Options tight;
  tight.max_iter = 40;
  const bool is_loose = result.optimality > tight.tol && problem.penalty.all_blocks().size() == 0;
  const Result fit =
      is_loose ? quasi_newton(CurvatureSource::hessian, problem, result.x, tight) : result;
  if (fit.optimality > 1e-6) return std::nullopt;  // A long step would show nothing.

  const Coordinates& coordinates = problem.coordinates;
  Vector step = problem.penalty.violations(fit.x, fit.gradient);
  problem.objective
      .curvature(fit.x, 1, problem.penalty.ridge(), problem.penalty.ridge_blocks(), step)
      ->solve(step);
  const std::vector<char> is_level = shape.indicator_columns();
  std::vector<Index> moving;
  for (const Index j : unpenalised) {
    double low = coordinates.outputs() > 1 ? step[j] : 0;
    double high = low;
    for (Index at = j; at < coordinates.size(); at += coordinates.stride()) {
      low = std::min(low, step[at]);
      high = std::max(high, step[at]);
    }
    if ((high - low) * (is_level[j] ? coordinates.inverse_unit(j) : 1) > kLongStep)
      moving.push_back(j);
  }
  return moving.empty() ? std::nullopt : Separation(moving);
}

}  // namespace fastfit
