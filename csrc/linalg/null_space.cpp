#include "linalg/null_space.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/triangular.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// RᵀR = A[order, order], up to the first `rank` rows of R.
struct PivotedFactor {
  Matrix r;
  std::vector<Index> order;
  Index rank = 0;
};

PivotedFactor factor_with_pivots(const Matrix& a, double least) {
  const Index size = a.cols();
  PivotedFactor factor{Matrix(size, size), std::vector<Index>(size)};
  Matrix& r = factor.r;
  std::vector<Index>& order = factor.order;
  std::iota(order.begin(), order.end(), 0);
  Vector pivots(size);  // What is left of each entry of the diagonal.
  for (Index j = 0; j < size; ++j) pivots[j] = a(j, j);
  const auto usable = [&](Index j) { return pivots[j] > least * a(j, j) ? pivots[j] : 0; };
  for (Index& k = factor.rank; k < size; ++k) {
    const Index best =
        std::ranges::max_element(order.begin() + k, order.end(), {}, usable) - order.begin();
    if (usable(order[best]) == 0) break;
    std::swap(order[k], order[best]);
    if (best != k) std::swap_ranges(&r(0, k), &r(k, k), &r(0, best));
    r(k, k) = std::sqrt(pivots[order[k]]);
    for_each_chunk(partition_by_cost(size - k - 1, k), [&](Range chunk) {
      for (Index j = k + 1 + chunk.begin; j < k + 1 + chunk.end; ++j) {
        r(k, j) = (a(order[j], order[k]) - dot(r.column(k).first(k), r.column(j))) / r(k, k);
        pivots[order[j]] -= square(r(k, j));
      }
    });
    check_interrupt();
  }
  return factor;
}

}  // namespace

Matrix null_space(Matrix a, double least) {
  mirror_upper(a);
  PivotedFactor factor = factor_with_pivots(a, least);
  const Index rank = factor.rank;
  Matrix basis(a.cols(), a.cols() - rank);
  for_each_chunk(partition_by_cost(basis.cols(), rank * rank / 2), [&](Range chunk) {
    for (Index k = chunk.begin; k < chunk.end; ++k) {
      const Index own = factor.order[rank + k];
      const auto shares = factor.r.column(rank + k).first(rank);
      solve_upper(factor.r, shares);
      basis(own, k) = 1;
      for (Index at = 0; at < rank; ++at) {
        // Without the shares that are rounding, the direction of a repeated column is exact.
        const Index i = factor.order[at];
        if (square(shares[at]) * a(i, i) > square(least) * a(own, own)) basis(i, k) = -shares[at];
      }
    }
    check_interrupt();
  });
  return basis;
}

}  // namespace fastfit
