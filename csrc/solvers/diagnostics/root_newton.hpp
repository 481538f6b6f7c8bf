// Newton's method for the fits that the quicker solvers cannot finish: those with far rows or
// nearly dependent columns. It steps from the Hessian's root, and keeps the columns centred on the
// rows that still have curvature.
//
// A small Newton decrement alone proves nothing. A far row can make nearly all of a column's
// curvature, and lose it within the next step. So the method has converged only when a whole step
// has also left the curvature as it was, in every direction.
#pragma once

#include <memory>
#include <span>

#include "solvers/diagnostics/separation.hpp"
#include "solvers/task.hpp"

namespace fastfit {

struct Refined {
  std::unique_ptr<OwnedProblem> owned;  // The coordinates that the result's point is in.
  Result result;
  Separation separated = std::nullopt;
};

// Goes on from a result, and moves only the intercepts and these free columns' coefficients. The
// callback gets its points in `reported` coordinates. The task's loss has a second derivative.
Refined root_newton(const Task& task, Refined from, std::span<const Index> columns,
                    const Options& options, const Coordinates& reported);

}  // namespace fastfit
