#include "solvers/diagnostics/level_separation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/smooth/quasi_newton.hpp"

namespace fastfit {
namespace {

// Of the scores. Where the loss falls like an exponential, a separating step is 1, or less where
// several columns or classes share it.
constexpr double kLongStep = 0.2;
// It is 1 / z for the probit and exp(−z) for the complementary log-log, so down to a 40th of that.
// An unfinished fit has such steps too, but its next one is far shorter.
constexpr double kDoubtfulStep = kLongStep / 50;

Vector newton_step(const Problem& problem, const Vector& x, Vector gradient) {
  problem.objective
      .curvature(x, 1, problem.penalty.ridge(), problem.penalty.ridge_blocks(), gradient)
      ->solve(gradient);
  return gradient;
}

Separation columns_that_keep_moving(const Problem& problem, const Result& fit,
                                    std::span<const Index> unpenalised, const Shape& shape) {
  if (fit.optimality > 1e-6) return std::nullopt;  // A long step would show nothing.
  const Coordinates& coordinates = problem.coordinates;
  const std::vector<char> is_level = shape.indicator_columns();
  const auto length = [&](const Vector& step, Index j) {
    double low = coordinates.outputs() > 1 ? step[j] : 0;
    double high = low;
    for (Index at = j; at < coordinates.size(); at += coordinates.stride()) {
      low = std::min(low, step[at]);
      high = std::max(high, step[at]);
    }
    return (high - low) * (is_level[j] ? coordinates.inverse_unit(j) : 1);
  };

  const Vector violations = problem.penalty.violations(fit.x, fit.gradient);
  const Vector step = newton_step(problem, fit.x, violations);
  std::vector<Index> moving;
  std::vector<Index> doubtful;
  for (const Index j : unpenalised) {
    if (length(step, j) > kDoubtfulStep)
      (length(step, j) > kLongStep ? moving : doubtful).push_back(j);
  }
  if (moving.empty() && !doubtful.empty()) {
    const Point next = problem.at(moved(fit.x, -1, step));
    const Vector change = moved(next.gradient, -1, fit.gradient);
    const Vector next_step = newton_step(problem, next.x, moved(violations, 1, change));
    for (const Index j : doubtful) {
      if (length(next_step, j) > 0.75 * length(step, j)) moving.push_back(j);
    }
  }
  return moving.empty() ? std::nullopt : Separation(moving);
}

}  // namespace

Separation find_separating_levels(const Problem& problem, const Result& result,
                                  std::span<const Index> unpenalised, const Shape& shape) {
  Options tight;
  tight.max_iter = 40;
  const auto moving_after_newton = [&](Vector start) {
    const Result fit = quasi_newton(CurvatureSource::hessian, problem, std::move(start), tight);
    return columns_that_keep_moving(problem, fit, unpenalised, shape);
  };
  const bool is_smooth = problem.penalty.all_blocks().size() == 0;
  Separation found = is_smooth && result.optimality > tight.tol
                         ? moving_after_newton(result.x)
                         : columns_that_keep_moving(problem, result, unpenalised, shape);
  if (found || !is_smooth) return found;

  // A solver may have thrown a level so far that its curvature is under the Hessian's jitter, and
  // its step is zero. From zero, Newton's bounded steps stop short of that.
  const double least_curvature = problem.objective.extremes(result.x).least_curvature;
  if (least_curvature > 1e-9 * problem.loss.size) return std::nullopt;
  return moving_after_newton(Vector(result.x.size()));
}

}  // namespace fastfit
