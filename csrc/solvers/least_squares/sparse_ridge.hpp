// Ridge regression on a broad sparse X, by the Newton steps that text gets: conjugate gradients on
// a rounded copy, with the columns of one entry eliminated. X itself gives each step's gradient.
#pragma once

#include <optional>

#include "design/passes/column_summary.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

// As conjugate_gradient(), but it also stops once the ridge proves the coefficients right to about
// seven digits, or more under a smaller tol. Nothing if the ridge is too weak, or the steps fail.
std::optional<Result> sparse_ridge(const Dataset& data, const ColumnSummary& summary, Index target,
                                   double alpha, const Options& options);

}  // namespace fastfit
