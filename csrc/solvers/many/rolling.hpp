// Least squares or ridge on the window that ends at each row.
//
// The rows are cut into blocks. A window is a tail of the rows before those that all of its block's
// windows share, those shared rows, and a head of the block itself. Their moments are merged, and
// no row is ever subtracted. Blocks run side by side in lanes, and one whose fits have lost digits
// runs again in 32.
#pragma once

#include "design/columns/factor.hpp"
#include "design/dataset.hpp"

namespace fastfit {

struct RollingOptions {
  Index window;    // At least the number of rows, for windows that only grow.
  Index min_rows;  // At least 1. A window with fewer rows that have weight gets NaN.
  double alpha;
  double decay;  // A row's weight is multiplied by this for each later row of the window.
};

struct RollingFits {
  Buffer<double> coef;  // Rows × features.
  Buffer<double> intercept;
  // Of each window's X, or −1 where it has no fit.
  Buffer<std::int16_t> rank;
  Buffer<std::int16_t> varying;  // The columns that are not constant.
};

// The dataset has one target, and at most kMostLaneFeatures features. With `series`, which lists
// every row, a window stays within one of them. Throws NonFinite for a value that is too large.
RollingFits fit_rolling(const Dataset& data, const LevelRows* series,
                        const RollingOptions& options);

}  // namespace fastfit
