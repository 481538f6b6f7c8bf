#include "solvers/quantile/quantile.hpp"

#include <stdexcept>
#include <utility>

#include "solvers/quantile/column_search.hpp"

namespace fastfit {

Result QuantileSolver::operator()(const Problem& problem, Vector start, const Options& options) {
  if (!problem.loss.pinball) throw std::invalid_argument("this loss is no linear program");
  const SeparablePenalty& penalty = require_separable(problem.penalty);
  const PinballProblem pinball{data_,           problem.coordinates,
                               penalty.l1(),    *problem.loss.pinball,
                               problem.z_scale, penalty.all_bounds()};
  if (!suits_column_search(pinball, plan_))
    return fit_all_columns(pinball, plan_, std::move(start), options).result;
  PinballFit fit = search_columns(pinball, plan_, std::move(start), std::move(dual_), options);
  dual_ = fit.result.stop == Stop::converged ? std::move(fit.dual) : Vector();
  return std::move(fit.result);
}

}  // namespace fastfit
