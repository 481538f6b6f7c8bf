// Which pairs of columns would explain what an additive model leaves.
#pragma once

#include "solvers/additive/grid.hpp"

namespace fastfit::additive {

// For axes i < j, entry (i, j) estimates the log-likelihood that their pair would gain, as random
// effects of the cells of a grid. Grids of several sizes are tried, and the best counts. A cell is
// judged by its own rows' squared gradients, so one outlier gains nothing.
//
// `gradients` is rows × outputs. Weights that `are_counts` stand for so many rows each.
Matrix pair_gains(std::span<const std::shared_ptr<const Axis>> axes, const Matrix& gradients,
                  const Weights& weights, bool are_counts);

}  // namespace fastfit::additive
