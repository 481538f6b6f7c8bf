// The parts of a fit's covariance matrix. With A = [X | 1] and the dataset's weights H as
// curvatures, the bread is (AᵀHA)⁻¹ = root·rootᵀ, and the sandwich is root·meat·rootᵀ.
#pragma once

#include <optional>
#include <vector>

#include "design/dataset.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct Covariance {
  // A row for each feature and then the intercept, and a column for each unit of rank.
  Matrix root;
  // The root of X − shift whitens a column far from zero with no loss. It differs in its last row.
  Vector shift;
  Vector shifted_intercepts;
  std::vector<Index> aliased;  // Rows of `root` that the data does not determine.
  // The relative error of products that are summed before they are whitened.
  double product_error;
};

// Columns that depend on others to within the share `column_error`, beside their rounding, are
// aliased. Throws NonFinite.
Covariance coefficient_covariance(const Dataset& data, double column_error = 0);

// That of the later features, net of the ones and the first `absorbed`. The root whitens those
// residuals, so it has all the rows but only their units of rank. Nothing where the columns are too
// near dependence for their products.
std::optional<Covariance> net_covariance(const Dataset& data, Index absorbed);

}  // namespace fastfit
