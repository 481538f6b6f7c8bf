// Adding the same to a column's coefficient in every class changes no probability, so the loss
// leaves that freedom to the penalty.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

// What to take off feature j in every class, for the least of its penalty. That has an L1 term.
double least_penalty_shift(const SeparablePenalty& penalty, const Coordinates& coordinates,
                           const Vector& x, Index j);

// Takes the shifts that lower an L1 penalty. No curvature bounds what they gain, so a small
// gradient does not show that it is little. The result has its gradient.
void shift_classes_to_least_penalty(const Problem& problem, Result& result);

// Where the penalty does not settle the shift either, the classes' values are made to sum to zero.
void centre_classes(const Coordinates& coordinates, const Penalty& any_penalty, Vector& x);

}  // namespace fastfit
