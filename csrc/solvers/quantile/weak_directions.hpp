// The interior-point method solves normal equations, so it cannot follow a combination of variables
// that changes the rows by under about 1e-6 of its parts. Each such direction is made a variable of
// its own, with unit length. Exact dependence is left as it is, since nothing is gained along it.
#pragma once

#include "solvers/quantile/pinball_program.hpp"

namespace fastfit {

// Returns the original variables that take part in the directions, ascending. A program that is not
// dense is left as it is, with the variables of the first.
std::vector<Index> replace_weak_directions(PinballProgram& program);

}  // namespace fastfit
