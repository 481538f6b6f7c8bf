// How far a point is from the optimum under an L1 penalty or bounds.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

struct Certificate {
  bool has_gap = false;       // A quadratic loss has a duality gap.
  double null_objective = 0;  // Of the best constant; for the squared loss.
  bool strict = false;        // For other losses: also count Problem::optimality.
  bool by_gradient = false;   // Count nothing else, as the smooth solvers do.

  // For the squared loss, the duality gap over the null objective. For others, the square of the
  // largest violation over alpha / 2, so that 1e-6 stands for a violation of alpha / 2000. A
  // concave penalty is measured by its tangent, which shows only whether the point is stationary.
  double measure(const Problem& problem, const Point& point) const;

  // A violation small enough that the measure will be about `tol`.
  double violation_for(const Problem& problem, const Point& point, double tol) const;
};

}  // namespace fastfit
