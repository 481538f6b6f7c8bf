// The parts of a fit's covariance matrix, from a QR factor. With A = [X | 1] and the dataset's
// weights H as curvatures, the bread is (AᵀHA)⁻¹ = root·rootᵀ, and the sandwich is root·meat·rootᵀ.
#pragma once

#include <optional>
#include <vector>

#include "design/dataset.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct Covariance {
  Matrix
      root;  // A row for each feature and then the intercept, and a column for each unit of rank.
  Matrix meat;                 // Empty without scores.
  std::vector<Index> aliased;  // Rows of `root` that the data does not determine.
};

// The meat sums score² / (1 − leverage)^leverage_power over the rows. Columns that depend on others
// to within the share `column_error`, beside their rounding, are aliased. Throws NonFinite.
Covariance coefficient_covariance(const Dataset& data, const std::optional<Column>& scores,
                                  int leverage_power, double column_error);

}  // namespace fastfit
