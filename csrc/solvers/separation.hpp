// Whether a cross-entropy has no minimum because some direction separates the classes.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

// `fit` is a solver's result on the problem.
bool is_separated(const Problem& problem, const Result& fit);

}  // namespace fastfit
