// The meat of a sandwich covariance, for rows that need not be independent. A row's vector is
// u = s ⊗ (rootᵀ·[x − shift, 1]), where s has its scores. Results are symmetric matrices of u's
// size.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/design.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct RowsWithScores {
  const Design& x;
  const Vector& shift;  // Padded.
  // A row for each feature, and then one for the intercept. Null stands for the identity.
  const Matrix* root;
  std::vector<Column> scores;

  Index width() const { return root ? root->cols() : x.cols() + 1; }
  Index size() const { return width() * std::ssize(scores); }
};

// ‖rootᵀ·[x − shift, 1]‖² for each row. A row of few entries reads only those rows of the root.
Buffer<double> whitened_squares(const Design& x, const Vector& shift, const Matrix& root);

// Σ u·uᵀ over the rows.
Matrix products_by_row(const RowsWithScores& rows);

// The same over each cluster's sum of u. A row's code is below `clusters`.
Matrix products_by_cluster(const RowsWithScores& rows, std::span<const std::int32_t> codes,
                           Index clusters);

// Newey and West's: products of rows up to `lags` apart, with Bartlett's weights.
Matrix products_with_lags(const RowsWithScores& rows, Index lags);

}  // namespace fastfit
