// The independent columns of the centred X and their triangle, from its Gram matrix. With factors
// that is far cheaper than a QR factor of the rows.
#pragma once

#include <optional>

#include "design/passes/column_summary.hpp"
#include "linalg/column_basis.hpp"

namespace fastfit {

struct WhitenedBasis {
  ColumnBasis columns;
  Matrix inverse;        // R⁻¹, for the triangle R of the basis.
  double amplification;  // Of rounding in the products of those columns, as a share of their own.
};

// Of a triangle. Its columns' products are summed with the summary's shifts, and not their means.
WhitenedBasis whitened_basis(ColumnBasis columns, const Matrix& r, const ColumnSummary& summary);

// The basis ascends, and loses at most six digits. Nothing unless the basis is that well apart, and
// the rows confirm that each other column depends on it, by the rule of find_column_basis().
std::optional<WhitenedBasis> basis_from_products(const Dataset& data, const ColumnSummary& summary,
                                                 const Vector& noise);

}  // namespace fastfit
