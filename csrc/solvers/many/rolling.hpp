// Least squares or ridge on the window that ends at each row.
//
// The rows are cut into blocks. A window is a tail of the rows before those that all of its block's
// windows share, those shared rows, and a head of the block itself. Their moments are merged, and
// no row is ever subtracted. Blocks run side by side in lanes, and one whose fits have lost digits
// runs again in 32.
#pragma once

#include <vector>

#include "design/columns/factor.hpp"
#include "design/dataset.hpp"

namespace fastfit {

// A feature whose missing cells each window fills with a value of its own. In X they hold a
// stand-in that is the same throughout a series, and a column after the features has ones in those
// rows.
struct FilledColumn {
  Index feature;
  const double* shifts;  // By row, its window's fill less the stand-in. NaN leaves the column out.
};

// In place of a rank: the fills are too far from their stand-ins for the window's moments to serve.
constexpr std::int16_t kUnfittedWindow = -2;

struct RollingOptions {
  Index window;    // At least the number of rows, for windows that only grow.
  Index min_rows;  // At least 1. A window with fewer rows that have weight gets NaN.
  double alpha;
  double decay;  // A row's weight is multiplied by this for each later row of the window.
  std::vector<FilledColumn> filled;
};

struct RollingFits {
  Buffer<double> coef;  // Rows × features.
  Buffer<double> intercept;
  // Of each window's X, or −1 where it has no fit.
  Buffer<std::int16_t> rank;
  Buffer<std::int16_t> varying;  // The columns that are not constant.
};

// The dataset has one target, and at most kMostLaneFeatures columns. With `series`, which lists
// every row, a window stays within one of them. Throws NonFinite for a value that is too large.
RollingFits fit_rolling(const Dataset& data, const LevelRows* series,
                        const RollingOptions& options);

}  // namespace fastfit
