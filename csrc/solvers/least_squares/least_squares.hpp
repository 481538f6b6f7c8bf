// Minimises Σ weight·(y − X·w − b)² + alpha·‖w‖² for each target, by the normal equations.
#pragma once

#include <optional>
#include <vector>

#include "model/sources/source.hpp"
#include "solvers/least_squares/row_kernel.hpp"

namespace fastfit {

// A fit keeps the moments of up to this many features: half a megabyte.
constexpr Index kMostKeptFeatures = 256;

struct LeastSquaresOptions {
  Vector alphas;  // One for each target.
  // With alpha = 0: also drop singular values up to this share of the largest, in X's own units.
  std::optional<double> cutoff;
  bool keep_root = false;
  // For a sparse X that is solved iteratively.
  double tol = 1e-11;
  Index max_iter = 20'000;
  const RowKernel* kernel = nullptr;  // Of a wide X, if it is at hand; alphas are then positive.
};

struct LeastSquaresResult {
  Matrix coef;  // Features × targets.
  Vector intercept;
  std::vector<Index> passes;  // Solves made for each target.
  double shortfall = 0;       // The optimality of an iterative solve that ran out of iterations.
  // The relative error that may remain where there were no rows to refine on.
  double error_bound = 0;
  std::optional<Digest> digest;  // Of a narrow X, whose moments are small enough to keep.
  // These describe X, and are meaningful with alpha = 0.
  Index rank = 0;  // −1 after an iterative solve.
  std::vector<Index> dependent;
  Matrix root;  // Has the non-zero singular values of the centred, weighted X.
};

// Gives the solution of least norm where there are many. Throws NonFinite.
LeastSquaresResult solve_least_squares(const Source& source, const LeastSquaresOptions& options);

}  // namespace fastfit
