#include "solvers/quantile/subgradient.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fastfit {

Result subgradient_descent(const Problem& problem, Vector start, const Options& options) {
  const SeparablePenalty& penalty = require_separable(problem.penalty);
  // Steps may shrink by a fifth at most, or their sum could not reach the optimum.
  const double shrink = std::max(0.8, std::pow(1e-6, 1.0 / std::max<Index>(options.max_iter, 1)));
  double length = problem.z_scale;
  Progress progress(options);
  Point point = problem.at(std::move(start));
  Point best = point;
  while (progress.record(best.x, problem.total(best), problem.optimality(best))) {
    Vector direction = penalty.violations(point.x, point.gradient);
    double rate = norm(direction) > 0 ? length / norm(direction) : 0;
    length *= shrink;
    if (options.learning_rate) {
      direction = problem.coordinates.own_units_step(direction);
      rate = *options.learning_rate / (1 + options.decay * progress.result().iterations);
    }
    Vector x = moved(point.x, -rate, direction);
    for (Index j = 0; j < std::ssize(x); ++j) {
      // A step stops at a kink of the penalty, so that zeros are exact.
      x[j] = penalty.bounds(j).clamp(penalty.l1()[j] > 0 && x[j] * point.x[j] < 0 ? 0 : x[j]);
    }
    point = problem.at(std::move(x));
    if (problem.total(point) <= problem.total(best)) best = point;
    if (std::isfinite(point.value)) continue;
    if (options.learning_rate) {
      progress.result().stop = Stop::diverged;
      break;
    }
    point = best;
  }
  progress.result().derivative_rms = best.derivative_rms;
  progress.result().gradient = best.gradient;
  return std::move(progress.result());
}

}  // namespace fastfit
