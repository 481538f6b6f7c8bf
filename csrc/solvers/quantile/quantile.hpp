// An exact quantile fit: the interior-point method, then a walk to a vertex. Tall problems
// may first be cut down to the rows near the fit, by Portnoy and Koenker's preprocessing.
#pragma once

#include "solvers/plan.hpp"
#include "solvers/quantile/pinball_program.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

// The problem is that of `data`, with a pinball loss and no other penalty than L1.
Result fit_quantile(const Dataset& data, const Plan& plan, const Problem& problem, Vector start,
                    const Options& options);

}  // namespace fastfit
