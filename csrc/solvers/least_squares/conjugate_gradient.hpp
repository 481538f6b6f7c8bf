// Least squares by conjugate gradients (CGLS), for a sparse X too broad for its Gram matrix.
#pragma once

#include "design/passes/column_summary.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

// Result::x has the slopes on the scaled columns. The optimality is the length of the gradient,
// with columns and target scaled to unit length.
Result conjugate_gradient(const Dataset& data, const ColumnSummary& summary, Index target,
                          double alpha, const Options& options);

}  // namespace fastfit
