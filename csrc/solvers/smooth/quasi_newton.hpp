// Line-search descent for smooth problems. Gradient descent, L-BFGS and Newton's method differ only
// in what they know of the curvature, and so share one loop.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

enum class CurvatureSource : std::uint8_t {
  last_step,     // Gradient descent, with Barzilai and Borwein's first trial step.
  recent_steps,  // L-BFGS.
  hessian,       // Newton: a new Hessian at each step.
  cheapest,      // L-BFGS on top of a Hessian, often a sample's, renewed when that saves time.
  class_blocks,  // The same with each class's own block of the Hessian.
};

// The problem's penalty has no kinks.
Result quasi_newton(CurvatureSource source, const Problem& problem, Vector start,
                    const Options& options);

// The optimum of a sample of the rows, which costs less than a pass and saves several.
Vector start_from_sample(CurvatureSource source, const Problem& problem, Vector start);

// One row in how many is enough to estimate the optimum and the Hessian; 1 for small problems.
Index sampling_interval(const Objective& objective, const Coordinates& coordinates);

}  // namespace fastfit
