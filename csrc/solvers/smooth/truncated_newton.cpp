#include "solvers/smooth/truncated_newton.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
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
  const double forcing = std::clamp(0.3 * std::pow(last_relative_gain, 0.25), 1e-4, 0.3);
  return std::max(forcing, 0.3 * goal_over_optimality);
}

// Far from the optimum the residual can stay large long after the step has stopped improving. This
// saves up to a sixth of the products on film titles.
double least_gain(double last_relative_gain) {
  return std::min(0.5, 3 * std::sqrt(last_relative_gain));
}

// The predictor's error after a step that changed it so much. The step leaves what the conjugate
// gradients did, and what the curvature's change adds, which the gradient's fall shows.
double prediction_error(double change, double length, double share_left, double gradient_fall) {
  // Rows of little curvature count for less in those measures than in the predictor.
  constexpr double kCaution = 2;
  if (std::abs(length - 1) > 0.1) return INFINITY;
  return error_after_step(change, kCaution * std::max(share_left, gradient_fall));
}

// Under a weak ridge a small gradient leaves saturated rows with few digits. This is on the scale
// of `tol`, and keeps a fit going until they have settled. Scores of classes that a row all but
// rules out would take many more steps, and change no probability.
double doubt_of(double error, const Problem& problem, const Options& options) {
  constexpr double kLeeway = 5;  // The estimate is 3 to 10 times the error on film titles.
  if (problem.loss.outputs > 1 || !(options.prediction_tol > 0)) return 0;
  return options.tol * error / (kLeeway * options.prediction_tol);
}

// Returns whether the result is final.
bool take_steps(ScoredPoint& point, double most_products, const Problem& problem,
                const Options& options, Progress& progress) {
  std::optional<NewtonEquations> equations;
  Table step(point.gradient().size());
  double best_optimality = INFINITY;
  double relative_gain = 1;
  double error = INFINITY;
  double doubt = 0;
  for (Index products = 0, idle_steps = 0;;) {
    const double optimality = point.optimality();
    const double measure = std::max(options.optimality(optimality, error), doubt);
    const double before = point.value();
    if (!progress.record(options.callback ? point.variables() : Vector(), before, measure))
      return true;
    if (products > most_products || idle_steps == 3) return false;

    const CgLimits limits{.tolerance = step_tolerance(relative_gain, options.tol / measure),
                          .most_steps = kMostProductsInStep,
                          .least_gain = least_gain(relative_gain)};
    if (!equations) equations.emplace(point.rows(), problem.coordinates, point.ridge());
    const NewtonStep found = equations->find_step(point.gradient(), limits, step);
    products += found.products + 2;
    const double noise = point.noise();
    const double length = point.search(step, kSlopeLeft);
    if (!(length > 0)) return false;
    const double change =
        point.rows().last_change() / std::max(problem.z_scale, point.rows().spread());
    error = prediction_error(change, length, found.share_left, point.optimality() / optimality);
    doubt = doubt_of(std::min(error, change), problem, options);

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
