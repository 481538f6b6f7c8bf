// The moments of kStrip separate sets of rows of [X | y], side by side, so that one instruction
// serves many small fits. Plain data only here, as in kernels.hpp.
//
// An entry is kStrip doubles, one for each set, or "lane". In moments of two parts it is followed
// by as many more, which hold what rounding took from the first: about 32 digits in all.
#pragma once

#include <cstdint>

#include "runtime/index.hpp"

namespace fastfit {

constexpr Index kMostLaneFeatures = 256;

// The entries of moments: the weight, the number of rows that have weight, each column's mean, what
// rounding left of each mean, and then the lower triangle of the centred products, row by row.
struct LaneShape {
  Index width;  // X's columns, and y.
  bool centre;
  Index parts = 1;
};

enum LaneMomentEntry : std::uint8_t { kLaneWeight, kLaneRows, kLaneMeans };

// A row to add has entries of one part: its weight, what it adds to the number of rows, and its
// values.
enum LaneRowEntry : std::uint8_t { kRowWeight, kRowCount, kRowValues };

// Moments whose weights are multiplied by a factor for each lane.
struct ScaledLanes {
  const double* moments;
  const double* factors;
};

// Σ weight·(y − X·w − b)² + alpha·‖w‖².
struct LaneProblem {
  const double* alphas;    // For each lane.
  const double* epsilons;  // For each column of X.
};

// The entries of a solution, which have one part. After the coefficients comes the diagonal of the
// inverse of the normal equations, with zeros for the constant columns.
enum LaneSolutionEntry : std::uint8_t {
  kIntercept,
  kInterceptVariance,
  kResidualSquares,
  kResidualError,      // How much of that may be rounding.
  kConstantColumns,    // They have coefficients of zero.
  kOthersIndependent,  // 1 if the other columns are clear of the rank rule, and otherwise 0.
  kAccurate,           // 1 if moments of one part leave each coefficient nine digits.
  kCoefficients
};

}  // namespace fastfit
