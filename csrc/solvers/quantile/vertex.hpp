// From any point of a pinball program to a vertex that is no worse: one that fits as many rows
// exactly as there are independent variables.
#pragma once

#include "solvers/quantile/pinball_program.hpp"

namespace fastfit {

Vector move_to_vertex(const PinballProgram& program, Vector x);

// Sets the penalised variables that are only rounding to zero. No variable has been replaced.
Vector with_exact_zeros(const PinballProgram& program, Vector x);

// The same for a point near the optimum that is no vertex. The objective rises by under 1e-9 of it.
Vector without_negligible(const PinballProgram& program, Vector x);

}  // namespace fastfit
