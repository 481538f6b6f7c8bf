#include "solvers/diagnostics/ridge_gap.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fastfit {
namespace {

double relative_gap(const Problem& problem, const Result& fit) {
  const Vector& ridge = problem.penalty.ridge();
  double value = 0;
  for (Index at = 0; at < std::ssize(fit.x); ++at) value += ridge[at] * square(fit.x[at]) / 2;
  return value > 0 ? problem.objective.duality_gap(fit.x, fit.gradient, ridge) / value : INFINITY;
}

}  // namespace

bool closes_ridge_gap(const Problem& problem, Result& result, const Options& options,
                      const Solver& solver) {
  constexpr Index kMoreSteps = 10;
  if (problem.penalty.all_blocks().size() > 0 || !problem.penalty.ridge_blocks().empty() ||
      !problem.loss.has_curvature)
    return false;
  const double enough = allowed_excess(options.tol);
  const double gap = relative_gap(problem, result);
  if (gap <= enough || !std::isfinite(gap) || result.stop != Stop::converged) return gap <= enough;

  Options more;
  more.tol = 0;
  more.max_iter = std::min(kMoreSteps, options.max_iter - result.iterations);
  Result later = solver(problem, result.x, more);
  if (!(relative_gap(problem, later) <= enough)) return false;
  later.stop = Stop::converged;
  result = continued(std::move(result), std::move(later));
  return true;
}

}  // namespace fastfit
