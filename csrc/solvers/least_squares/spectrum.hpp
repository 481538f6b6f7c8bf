// The singular values and left vectors of a design, found without holding a copy of it.
#pragma once

#include <optional>

#include "design/dataset.hpp"
#include "design/passes/column_summary.hpp"
#include "linalg/matrix.hpp"
#include "solvers/least_squares/dual_least_squares.hpp"
#include "solvers/least_squares/row_kernel.hpp"

namespace fastfit {

// The centred, weighted X is U·diag(values)·Vᵀ, up to its rank.
struct Spectrum {
  Vector values;
  Matrix along;    // Uᵀ·y for each scaled target.
  Matrix vectors;  // Row-major U of a wide X; for a tall one, what takes its scaled rows to U's.
};

// Columns that are too long to feel `largest_alpha` may count as shorter.
Spectrum tall_spectrum(const Dataset& data, const ColumnSummary& summary, double largest_alpha);
Spectrum wide_spectrum(const Dataset& data, const ColumnSummary& summary);

// From the eigenvectors of the rows' kernel, if its rounding leaves nine digits of each direction
// beside the penalty.
std::optional<Spectrum> spectrum_of_kernel(const Dataset& data, const ColumnSummary& summary,
                                           const RowKernel& kernel, const DualLeastSquares& dual,
                                           double least_alpha);

}  // namespace fastfit
