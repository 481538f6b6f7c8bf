#include "solvers/separation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "linalg/triangular.hpp"
#include "solvers/quasi_newton.hpp"

namespace fastfit {
namespace {

// The largest vᵀAv / vᵀRᵀRv, by power iteration. A is an upper triangle.
double largest_ratio(const Matrix& a, const Matrix& r) {
  Vector v = irregular_vector(a.cols());
  for (int step = 0; step < 3 && norm(v) > 0; ++step) {
    scale_by(1 / norm(v), v);
    solve_upper(r, v);
    v = symmetric_product(a, v);
    solve_upper_transposed(r, v);
  }
  return norm(v);
}

}  // namespace

bool is_separated(const Problem& problem, const Result& fit) {
  const Objective& objective = problem.objective;
  const Penalty& penalty = problem.penalty;
  bool any_unpenalised = false;
  bool uses_penalised = false;
  for (Index j = 0; j < problem.coordinates.features(); ++j) {
    if (!problem.coordinates.is_free(j)) continue;
    const bool penalised = penalty.l1[j] > 0 || penalty.l2[j] > 0;
    any_unpenalised |= !penalised;
    for (Index at = j; penalised && at < std::ssize(fit.x); at += problem.coordinates.stride())
      uses_penalised |= fit.x[at] != 0;
  }
  if (!any_unpenalised) return false;

  // If every row is on its own side, scaling the coefficients up lowers the loss for ever.
  const Extremes extremes = objective.extremes(fit.x);
  if (!uses_penalised && extremes.worst_loss < 0.99 * std::numbers::ln2) return true;

  // Otherwise only some rows may be separated. Their probabilities are then near 0 or 1 and still
  // moving: a Newton step, which vanishes at a true optimum, shrinks their curvature e-fold.
  const bool smooth = largest_magnitude(penalty.l1) == 0 && !penalty.positive[0];
  if (!smooth || !hessian_fits(problem) || fit.stop == Stop::callback) return false;
  if (extremes.least_curvature > (fit.optimality <= 1e-8 ? 1e-4 : 0.05)) return false;
  const Point point = problem.at(quasi_newton(problem, fit.x, {}, Curvature::cheapest).x);
  Vector step = point.gradient;
  const Matrix factor = hessian_factor(problem, point.x, 1);
  solve_normal(factor, step);
  // Moving one row in n by 1 takes a standardised step of about 1 / √n.
  const double least_step = 0.1 / std::sqrt(static_cast<double>(objective.rows()));
  if (largest_magnitude(step) < least_step && extremes.least_curvature > 1e-9) return false;

  // The Hessian at zero is blind to steps that change no probability. Against it also shows a
  // direction that a solver has followed so far that rounding hides the step.
  const Matrix at_zero = objective.hessian(Vector(step.size()), 1);
  return dot(step, symmetric_product(at_zero, step)) >
             problem.loss.curvature * square(least_step) ||
         largest_ratio(at_zero, factor) > 1e9;
}

}  // namespace fastfit
