// Means and centred cross products: all that a squared loss needs to know of the rows.
#pragma once

#include <functional>

#include "design/passes/column_summary.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct Moments {
  ColumnSummary columns;
  // Upper triangle: Σ weight·(x_i − mean_i)(x_j − mean_j) of the scaled columns.
  Matrix cross;
};

Moments moments_from_gram(const Shape& shape, const Scaling& scaling, Matrix cross);

// Sums under a guessed scaling, and again under an exact one if the guess proves poor.
Moments with_checked_scaling(const Dataset& data,
                             const std::function<Moments(const Scaling&)>& sum);

// One pass, unless the guessed scaling proves poor. Throws NonFinite.
Moments compute_moments(const Dataset& data);

}  // namespace fastfit
