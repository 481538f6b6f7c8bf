// Proximal gradient with a backtracked step: FISTA with restarts, or plain ISTA.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

Result proximal_gradient(const Problem& problem, Vector start, const Options& options);

}  // namespace fastfit
