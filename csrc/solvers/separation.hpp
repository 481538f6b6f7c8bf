// Whether a cross-entropy has no minimum because some direction separates the classes.
#pragma once

#include "model/linear_objective.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

// `fit` is a solver's result on the problem, whose objective is `objective`.
bool is_separated(const Problem& problem, const LinearObjective& objective, const Result& fit);

}  // namespace fastfit
