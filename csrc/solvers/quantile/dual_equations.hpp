// The interior-point method's equations with the variables eliminated, which leaves one for each
// row of the data: the smaller system where X is wide.
#pragma once

#include "solvers/quantile/pinball_program.hpp"

namespace fastfit {

// Solves change = weights·(targets − A·step) and Aᵀ(dual + change) = 0. A variable without a
// penalty cannot be eliminated so, and is given a slight weight instead. What that leaves of the
// second equation is made up by the next step.
class DualEquations {
 public:
  // Keeps a reference. No variable of the program has been replaced. `freedom` is one over that
  // slight weight, for each variable.
  DualEquations(const PinballProgram& program, const Vector& weights, Vector freedom);

  // Returns the step, and overwrites the targets with the change.
  Vector solve(const Vector& dual, Vector& targets) const;

 private:
  const PinballProgram& program_;
  Vector freedom_;
  Matrix r_;
};

}  // namespace fastfit
