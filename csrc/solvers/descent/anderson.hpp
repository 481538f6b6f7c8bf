// Anderson's acceleration of a fixed-point iteration.
#pragma once

#include <numeric>
#include <vector>

#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"

namespace fastfit {

// The shares, which sum to one, in which some steps cancel best.
inline Vector cancelling_shares(const std::vector<Vector>& steps) {
  const Index count = std::ssize(steps);
  Matrix products(count, count);
  for (Index k = 0; k < count; ++k) {
    for (Index i = 0; i <= k; ++i) products(i, k) = dot(steps[i], steps[k]);
  }
  Vector shares(count, 1.0);
  solve_normal(regularized_cholesky(products, 1e-12), shares);
  scale_by(1 / std::reduce(shares.begin(), shares.end()), shares);
  return shares;
}

}  // namespace fastfit
