#include "solvers/smooth/proximal.hpp"

#include <cmath>
#include <utility>

namespace fastfit {
namespace {

// Raises `curvature` until the quadratic model at `from` bounds the objective. The test on
// gradients keeps working where the one on values is lost in rounding.
Point proximal_step(const Problem& problem, const Point& from, double& curvature) {
  for (;; curvature *= 2) {
    Vector x = moved(from.x, -1 / curvature, from.gradient);
    problem.penalty.prox(problem.penalty.all_blocks(), 1 / curvature, x);
    const Vector step = moved(x, -1, from.x);
    Point to = problem.at(std::move(x));
    const double bound = curvature * dot(step, step);
    const double linear = dot(from.gradient, step);
    if (!(bound > 0) || (dot(moved(to.gradient, -1, from.gradient), step) <= bound &&
                         to.value <= from.value + linear + bound / 2 + problem.noise(from))) {
      return to;
    }
  }
}

}  // namespace

Result proximal_gradient(const Problem& problem, Vector start, const Options& options) {
  Progress progress(options);
  Point point = problem.at(std::move(start));
  Vector motion(point.x.size());
  double curvature = problem.loss.curvature;
  double t = 1;
  while (progress.record(problem, point)) {
    const double next_t = (1 + std::sqrt(1 + 4 * t * t)) / 2;
    const double momentum = options.accelerate ? (t - 1) / next_t : 0;
    Point ahead = momentum > 0 ? problem.at(moved(point.x, momentum, motion)) : point;
    if (!std::isfinite(ahead.value)) ahead = point;
    curvature *= 0.9;  // Lets the step grow where the loss flattens.
    Point next = proximal_step(problem, ahead, curvature);
    motion = moved(next.x, -1, point.x);
    // Restart when the momentum has carried the point against the gradient (O'Donoghue and Candès).
    t = dot(moved(ahead.x, -1, next.x), motion) > 0 ? 1 : next_t;
    point = std::move(next);
  }
  return std::move(progress.result());
}

}  // namespace fastfit
