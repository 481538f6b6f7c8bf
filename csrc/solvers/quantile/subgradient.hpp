// Subgradient steps for any loss and penalty. Their length falls geometrically over max_iter steps,
// and the result is the best point seen. It has converged only if that point's own subgradient is
// within tol, which at a kink it seldom is.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

Result subgradient_descent(const Problem& problem, Vector start, const Options& options);

}  // namespace fastfit
