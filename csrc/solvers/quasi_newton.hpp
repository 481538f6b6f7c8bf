// Line-search descent for smooth problems. Gradient descent, L-BFGS and Newton's method differ only
// in what they know of the curvature, and so share one loop.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

enum class Curvature : std::uint8_t {
  last_step,     // Gradient descent, with Barzilai and Borwein's first trial step.
  recent_steps,  // L-BFGS.
  hessian,       // Newton: a new Hessian at each step.
  cheapest,      // L-BFGS on top of a Hessian, often a sample's, renewed when that saves time.
};

Result quasi_newton(const Problem& problem, Vector start, const Options& options,
                    Curvature curvature);

// Whether the problem has a Hessian, and one small enough to store and factor.
bool hessian_fits(const Problem& problem);

// The Cholesky factor of the smooth part's Hessian, made definite.
Matrix hessian_factor(const Problem& problem, const Vector& x, Index every);

// One row in how many is enough to estimate the problem's optimum and Hessian; 1 for small
// problems.
Index sampling_interval(const Problem& problem);

}  // namespace fastfit
