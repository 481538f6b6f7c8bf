// Newton's step under an L1 penalty and bounds, from a root R of the loss's
// Hessian. It minimises gᵀs + ½‖R·s‖² + penalty(x + s) by an active set, and by rotations of R
// alone: RᵀR is never formed, so columns may be dependent to nearly the precision of a double.
#pragma once

#include <vector>

#include "solvers/solver.hpp"

namespace fastfit {

// A variable that the step may move. Sizes are in its own units.
struct StepVariable {
  Index place;            // In the point.
  Index column;           // In the root.
  double column_noise;    // The length of what rounding adds to that column.
  double storage_noise;   // The same, with the rounding of X as it is stored.
  double gradient_noise;  // What rounding adds to its gradient.
};

struct RootStep {
  Vector direction;
  double gain = 0;  // By which the model says that the objective falls.
  // For each variable of the point that is off its kink, the square root of its curvature once the
  // variables before it are solved for. Zero for the others.
  Vector pivots;
};

// Variables keep their order, apart from those at a kink, which come last.
RootStep root_step(const Matrix& root, std::vector<StepVariable> variables,
                   const SeparablePenalty& penalty, const Point& from);

}  // namespace fastfit
