#include "solvers/smooth/truncated_newton.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/hessian_free/newton_equations.hpp"
#include "solvers/smooth/scored_point.hpp"

namespace fastfit {
namespace {

constexpr Index kMostProductsInStep = 1000;
constexpr double kSlopeLeft = 0.1;  // A trial reads no X, so the search can afford to be close.

// The share of the gradient that a step may leave. It falls with the root of the last step's
// length, which makes convergence superlinear, and no step aims far past the goal.
double step_tolerance(double last_relative_gain, double goal_over_optimality) {
  const double forcing = std::clamp(std::pow(last_relative_gain, 0.25), 1e-4, 0.3);
  return std::max(forcing, 0.3 * goal_over_optimality);
}

// Far from the optimum the residual can stay large long after the step has stopped improving. This
// saves up to a sixth of the products on film titles.
double least_gain(double last_relative_gain) {
  return std::min(0.5, 3 * std::sqrt(last_relative_gain));
}

// Returns whether the result is final.
bool take_steps(ScoredPoint& point, double most_products, const Problem& problem,
                const Options& options, Progress& progress) {
  NewtonEquations equations(point.rows(), problem.coordinates, point.ridge());
  Table step(point.gradient().size());
  double best_optimality = INFINITY;
  double relative_gain = 1;
  for (Index products = 0, idle_steps = 0;;) {
    const double optimality = point.optimality();
    const double before = point.value();
    if (!progress.record(options.callback ? point.variables() : Vector(), before, optimality))
      return true;
    if (products > most_products || idle_steps == 3) return false;

    const CgLimits limits{.tolerance = step_tolerance(relative_gain, options.tol / optimality),
                          .most_steps = kMostProductsInStep,
                          .least_gain = least_gain(relative_gain)};
    products += equations.find_step(point.gradient(), limits, step).steps + 2;
    const double noise = point.noise();
    if (!(point.search(step, kSlopeLeft) > 0)) return false;

    const double gain = before - point.value();
    relative_gain = before == 0 ? 1 : std::max(gain, noise) / std::abs(before);
    idle_steps = gain > noise || optimality < 0.9 * best_optimality ? 0 : idle_steps + 1;
    best_optimality = std::min(best_optimality, optimality);
  }
}

}  // namespace

Result truncated_newton(const Solver& other, double most_products, const Problem& problem,
                        Vector start, const Options& options) {
  std::unique_ptr<ScoredPoint> point = ScoredPoint::of(problem, start);
  if (!point) return other(problem, std::move(start), options);
  start = Vector();
  Progress progress(options);
  const bool is_final = take_steps(*point, most_products, problem, options, progress);
  Result result = std::move(progress.result());
  point->store(result);
  point.reset();
  if (is_final) return result;
  Options rest = options;
  rest.max_iter -= result.iterations;
  Result later = other(problem, std::move(result.x), rest);
  return continued(std::move(result), std::move(later));
}

}  // namespace fastfit
