// Minimises Σ weight·(y − X·w − b)² + alpha·‖w‖² for each target, by the normal equations.
#pragma once

#include <optional>
#include <vector>

#include "design/dataset.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct LeastSquaresOptions {
  Vector alphas;  // One for each target.
  // With alpha = 0: also drop singular values up to this share of the largest, in X's own units.
  std::optional<double> cutoff;
  bool keep_root = false;
  // For a sparse X that is solved iteratively.
  double tol = 1e-11;
  Index max_iter = 20'000;
};

struct LeastSquaresResult {
  Matrix coef;  // Features × targets.
  Vector intercept;
  std::vector<Index> passes;  // Solves made for each target.
  double shortfall = 0;       // The optimality of an iterative solve that ran out of iterations.
  // These describe X, and are meaningful with alpha = 0.
  Index rank = 0;  // −1 after an iterative solve.
  std::vector<Index> dependent;
  Matrix root;  // Has the non-zero singular values of the centred, weighted X.
};

// Gives the solution of least norm where there are many. Throws NonFinite.
LeastSquaresResult solve_least_squares(const Dataset& data, const LeastSquaresOptions& options);

}  // namespace fastfit
