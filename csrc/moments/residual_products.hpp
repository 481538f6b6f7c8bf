// The right-hand side of a refinement step, in about 32 digits.
#pragma once

#include <vector>

#include "design/passes/column_summary.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// A fit to one target on the scaled but unshifted table: a coefficient for each column of [X | 1].
struct ScaledFit {
  Index target;
  Vector coef;
  // What rounding took from each. Without it, refinement stalls at (condition number·eps)².
  Vector low;
};

// For each fit's residual r: Σ weight·r·(x_j − mean_j) for each column of X, then Σ weight·r.
// One pass serves all the fits.
std::vector<Vector> residual_products(const Dataset& data, const ColumnSummary& summary,
                                      const std::vector<const ScaledFit*>& fits);

// The same in plain doubles, by the storage's own products.
Vector rounded_residual_products(const Dataset& data, const ColumnSummary& summary,
                                 const ScaledFit& fit);

}  // namespace fastfit
