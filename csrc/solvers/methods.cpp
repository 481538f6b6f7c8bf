#include "solvers/methods.hpp"

#include <algorithm>
#include <utility>

#include "model/curvature/factor_blocks.hpp"
#include "solvers/quantile/quantile.hpp"
#include "solvers/quantile/subgradient.hpp"
#include "solvers/smooth/gradient_steps.hpp"
#include "solvers/smooth/proximal.hpp"
#include "solvers/smooth/quasi_newton.hpp"
#include "solvers/smooth/truncated_newton.hpp"

namespace fastfit {
namespace {

Result evaluate_only(const Problem& problem, Vector start, const Options& options) {
  Progress progress(options);
  progress.record(problem, problem.at(std::move(start)));
  return std::move(progress.result());
}

// Newton's last step goes far past tol, and steps on the factors' blocks do not. On a table of
// loans under a weak ridge, they leave 2e-5 of the predictor wrong unless they gain two digits
// more.
Result past_tolerance(const Solver& solver, const Problem& problem, Vector start,
                      const Options& options) {
  const bool may_take_blocks = largest_magnitude(problem.penalty.ridge()) > 0 &&
                               (problem.loss.is_quadratic || !problem.loss.of_residual);
  Options tighter = options;
  if (may_take_blocks && options.tol > 1e-12) {
    tighter.tol = std::max(options.tol / 100, 1e-12);
    tighter.prediction_tol *= tighter.tol / options.tol;
  }
  Result result = solver(problem, std::move(start), tighter);
  if (may_take_blocks && result.stop == Stop::max_iter && result.optimality <= options.tol)
    result.stop = Stop::converged;
  return result;
}

}  // namespace

// The methods with a Hessian double their digits with each late step, so one that needs a hundred
// is making no such progress. The others get a quarter or more of their default limit.
Method make_method(const std::string& name, const Source& source, const Plan& plan,
                   const Options& options) {
  using enum CurvatureSource;
  if (name == "auto") {
    const CurvatureSource best = plan.by_class_blocks  ? class_blocks
                                 : plan.allows_hessian ? cheapest
                                                       : recent_steps;
    if (plan.most_products > 0) {
      const Solver other = std::bind_front(quasi_newton, best);
      return {std::bind_front(truncated_newton, other, plan.most_products), 100};
    }
    Solver solver = std::bind_front(quasi_newton, best);
    if (source.rows() && passes_for_factor_blocks(*source.rows()) > 0)
      solver = std::bind_front(past_tolerance, std::move(solver));
    return {.solver = std::move(solver),
            .stall_after = 100,
            .improve_start = std::bind_front(start_from_sample, best)};
  }
  if (name == "cd") return {nullptr, 100};
  if (name == "newton") return {std::bind_front(quasi_newton, hessian), 100};
  if (name == "lbfgs") return {std::bind_front(quasi_newton, recent_steps), 5000};
  if (name == "gd" && options.learning_rate) return {fixed_rate_descent};
  if (name == "gd") return {std::bind_front(quasi_newton, last_step), 12'500};
  if (name == "sgd") return {stochastic_descent};
  if (name == "prox")
    return {.solver = proximal_gradient, .stall_after = 12'500, .takes_any_penalty = true};
  if (name == "subgradient") return {subgradient_descent};
  if (name == "none") return {.solver = evaluate_only, .needs_certifying = false};
  if (name == "interior") {  // Its duality gap is a certificate already.
    return {.solver = QuantileSolver(source.required_rows(), plan), .needs_certifying = false};
  }
  throw std::invalid_argument("no solver is named '" + name + "'");
}

}  // namespace fastfit
