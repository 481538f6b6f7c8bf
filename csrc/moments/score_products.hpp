// The meat of a sandwich covariance, for rows that need not be independent. A row's vector is
// u = s ⊗ (rootᵀ·[x, 1]), where s has its scores. Results are symmetric matrices of u's size.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/design.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct RowsWithScores {
  const Design& x;
  const Matrix& root;  // A row for each feature, and then one for the intercept.
  std::vector<Column> scores;

  Index size() const { return root.cols() * std::ssize(scores); }
};

// Σ u·uᵀ over the rows.
Matrix products_by_row(const RowsWithScores& rows);

// The same over each cluster's sum of u. A row's code is below `clusters`.
Matrix products_by_cluster(const RowsWithScores& rows, std::span<const std::int32_t> codes,
                           Index clusters);

// Newey and West's: products of rows up to `lags` apart, with Bartlett's weights.
Matrix products_with_lags(const RowsWithScores& rows, Index lags);

}  // namespace fastfit
