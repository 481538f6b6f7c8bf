#include "linalg/triangular_inverse.hpp"

#include <algorithm>

#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// Back substitution for several columns together, which then share each read of a strip of R.
Matrix triangular_inverse(const Matrix& r) {
  constexpr Index kTogether = 2 * kStrip;
  constexpr double kNoShift[kStrip] = {};
  Matrix inverse(r.cols(), r.cols());
  const Partition chunks{r.cols(), kTogether};
  parallel_for(r.cols() > 0 ? chunks.count() : 0, [&](Index task) {
    const Range wanted = chunks[chunks.count() - 1 - task];  // The longest first.
    Matrix z(padded(wanted.end), wanted.size());
    for (Index k = 0; k < z.cols(); ++k) z(wanted.begin + k, k) = 1;
    for (Index first = z.rows() - kStrip; first >= 0; first -= kStrip) {
      const Index end = std::min(first + kStrip, wanted.end);
      double opposites[kTogether][kStrip] = {};
      for (Index j = end - 1; j >= first; --j) {
        for (Index k = 0; k < z.cols(); ++k) {
          z(j, k) /= r(j, j);
          opposites[k][j - first] = -z(j, k);
          for (Index i = first; i < j; ++i) z(i, k) -= r(i, j) * z(j, k);
        }
      }
      ColumnGroup above{{}, first, end - first};
      for (Index c = 0; c < kStrip; ++c)
        above.columns[c] = r.column(std::min(first + c, end - 1)).data();
      kernels().multiply_columns(above, kNoShift, {opposites[0], kStrip, z.cols()},
                                 {z.data(), z.rows(), z.cols()});
    }
    for (Index k = 0; k < z.cols(); ++k)
      std::copy_n(&z(0, k), wanted.begin + k + 1, &inverse(0, wanted.begin + k));
    check_interrupt();
  });
  return inverse;
}

}  // namespace fastfit
