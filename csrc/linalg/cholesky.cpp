#include "linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/blas.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Up to here a plain loop takes about a millisecond: less than LAPACK costs in loading, and in
// workers that go on spinning through our next pass.
constexpr Index kLapackSize = 384;

// Small enough that no BLAS call delays an interrupt noticeably.
constexpr Index kBlock = 512;

// A row's entries do not depend on each other, so one kernel call finds kStrip of them.
bool cholesky_by_rows(Matrix& a) {
  constexpr double kNoShift[kStrip] = {};
  for (Index i = 0; i < a.cols(); ++i) {
    const auto above = a.column(i).first(i);
    const double pivot = a(i, i) - dot(above, above);
    if (!(pivot > 0)) return false;
    a(i, i) = std::sqrt(pivot);
    for_each_block({i + 1, a.cols()}, kStrip, [&](Range cols) {
      ColumnGroup group{{}, i, cols.size()};
      for (Index c = 0; c < kStrip; ++c)
        group.columns[c] = &a(0, std::min(cols.begin + c, cols.end - 1));
      double products[kStrip] = {};
      kernels().project_columns(group, kNoShift, {above.data(), 0, 1}, {products, 0, 1});
      for (Index j = cols.begin; j < cols.end; ++j)
        a(i, j) = (a(i, j) - products[j - cols.begin]) / a(i, i);
    });
  }
  return true;
}

bool cholesky_by_blocks(Matrix& a) {
  const Blas& routines = blas();
  const int stride = blas_int(a.rows());
  const double one = 1;
  const double minus_one = -1;
  int info = 0;
  for (Index k = 0; k < a.cols() && info == 0; k += kBlock) {
    const int size = blas_int(std::min(kBlock, a.cols() - k));
    const Index next = k + size;
    routines.dpotrf("U", &size, &a(k, k), &stride, &info);
    for_each_block({next, info == 0 ? a.cols() : next}, kBlock, [&](Range cols) {
      const int width = blas_int(cols.size());
      const int above = blas_int(cols.begin - next);
      double* panel = &a(k, cols.begin);
      routines.dtrsm("L", "U", "T", "N", &size, &width, &one, &a(k, k), &stride, panel, &stride);
      routines.dgemm("T", "N", &above, &width, &size, &minus_one, &a(k, next), &stride, panel,
                     &stride, &one, &a(next, cols.begin), &stride);
      routines.dsyrk("U", "T", &width, &size, &minus_one, panel, &stride, &one,
                     &a(cols.begin, cols.begin), &stride);
      check_interrupt();
    });
  }
  return info == 0;
}

}  // namespace

bool cholesky(Matrix& a) {
  return a.cols() <= kLapackSize ? cholesky_by_rows(a) : cholesky_by_blocks(a);
}

Matrix regularized_cholesky(const Matrix& a, double jitter) {
  for (;; jitter *= 100) {
    Matrix r = jitter < 100 ? a : Matrix(a.rows(), a.cols());  // Only NaN gets that far.
    for (Index j = 0; j < a.cols(); ++j) r(j, j) = r(j, j) > 0 ? r(j, j) * (1 + jitter) : 1;
    if (cholesky(r)) return r;
  }
}

}  // namespace fastfit
