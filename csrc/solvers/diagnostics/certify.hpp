// What follows every solver of a smooth loss. A solver's own stopping test can be blind (see
// score_test.hpp), so its result is tested again, and where that fails, root_newton() finishes it.
#pragma once

#include "solvers/task.hpp"

namespace fastfit {

// Up to this many variables, root_newton() takes them all at once for little more than a Hessian.
constexpr Index kFewForRootNewton = 600;

// Whether a variable's penalty is enough to bound the objective's excess, given the largest
// violation over the rms of the rows' loss derivatives. `ridge` is over the loss's curvature.
bool penalty_certifies(double l1_over_rms, double ridge, double violation, double tol);

// Whether certify() would pass this iterate for less than a pass over X, though its gradient is
// above `tol`.
bool is_cheap_to_certify(const Task& task, const Problem& problem, const Result& fit, double tol);

struct Solved {
  Result result;         // With its gradient.
  double violation = 0;  // As penalty_certifies() takes it.
};

// `problem` is the task in the result's coordinates. Where there are too many variables for
// root_newton(), `solver` takes turns with it.
Fit certify(const Task& task, const Problem& problem, Solved solved, const Options& options,
            const Solver& solver);

// The same for a result whose violation is what its gradient shows.
Fit certify(const Task& task, const Problem& problem, Result result, const Options& options,
            const Solver& solver);

}  // namespace fastfit
