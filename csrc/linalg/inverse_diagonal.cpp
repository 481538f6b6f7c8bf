#include "linalg/inverse_diagonal.hpp"

#include <algorithm>

#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// Entry j is ‖z‖² for Rᵀz = e_j, and z is zero above j. A task solves for several j, so that it
// reads each strip of R's columns once for them all.
Vector inverse_diagonal(const Matrix& r) {
  constexpr Index kTogether = 3 * kStrip;
  constexpr double kNoShift[kStrip] = {};
  const Index size = r.cols();
  Vector diagonal(size);
  for_each_chunk({size, kTogether}, [&](Range wanted) {
    const Index first = wanted.begin;
    Matrix z(padded(size - first), wanted.size());
    for (Index k = 0; k < z.cols(); ++k) z(k, k) = 1;
    for_each_block({first, size}, kStrip, [&](Range cols) {
      ColumnGroup group{{}, cols.begin - first, cols.size()};
      for (Index c = 0; c < kStrip; ++c)
        group.columns[c] = &r.column(std::min(cols.begin + c, cols.end - 1))[first];
      double products[kTogether][kStrip] = {};
      kernels().project_columns(group, kNoShift, {z.data(), z.rows(), z.cols()},
                                {products[0], kStrip, z.cols()});
      for (Index j = cols.begin; j < cols.end; ++j) {
        for (Index k = 0; k < z.cols(); ++k) {
          double rest = z(j - first, k) - products[k][j - cols.begin];
          for (Index i = cols.begin; i < j; ++i) rest -= r(i, j) * z(i - first, k);
          z(j - first, k) = rest / r(j, j);
        }
      }
    });
    for (Index k = 0; k < z.cols(); ++k) diagonal[first + k] = dot(z.column(k), z.column(k));
    check_interrupt();
  });
  return diagonal;
}

}  // namespace fastfit
