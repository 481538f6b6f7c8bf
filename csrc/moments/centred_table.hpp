// The scaled, centred and weighted table A = √weight·([X | 1 | targets] − means), for the methods
// that need its columns rather than their products. Its column of ones is zero.
#pragma once

#include "design/passes/column_summary.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// Writes A[rows, cols] to the leading part of `out`, whose two sizes must be padded. At most
// kPanelRows rows; cols.begin is a multiple of kStrip.
void read_centred(const Dataset& data, const ColumnSummary& summary, Range rows, Range cols,
                  Panel& scratch, double* out, Index stride);

// A matrix with no more rows than columns and the same AᵀA: the QR triangle of a tall A, and a
// wide A itself.
Matrix reduce_rows(const Dataset& data, const ColumnSummary& summary);

// The columns of X in a reduced table, in their own units.
Matrix unscaled_features(const Shape& shape, const ColumnSummary& summary, const Matrix& reduced);

}  // namespace fastfit
