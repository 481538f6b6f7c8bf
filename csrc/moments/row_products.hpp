// The products of all pairs of rows of a wide X, in one pass over it.
#pragma once

#include "design/passes/column_summary.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// Σ (multiplier·a)(multiplier·a)ᵀ over X's columns a in the centred table (see centred_table.hpp),
// in the upper triangle. The rest of the matrix is undefined.
Matrix row_products(const Dataset& data, const ColumnSummary& summary, const Vector& multipliers);

// The same with a weight of one where `costs` is positive and of zero elsewhere, and with `ones`
// times the products of a column of ones.
Matrix unweighted_row_products(const Dataset& data, const ColumnSummary& summary,
                               const Vector& multipliers, double ones, const Vector& costs);

}  // namespace fastfit
