#include "linalg/cholesky.hpp"

#include <cmath>

#include "linalg/triangular.hpp"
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

bool cholesky_by_columns(Matrix& a) {
  for (Index j = 0; j < a.cols(); ++j) {
    const auto above = a.column(j).first(j);
    solve_upper_transposed(a, above);
    const double pivot = a(j, j) - dot(above, above);
    if (!(pivot > 0)) return false;
    a(j, j) = std::sqrt(pivot);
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
  return a.cols() <= kLapackSize ? cholesky_by_columns(a) : cholesky_by_blocks(a);
}

Matrix regularized_cholesky(const Matrix& a, double jitter) {
  for (;; jitter *= 100) {
    Matrix r = jitter < 100 ? a : Matrix(a.rows(), a.cols());  // Only NaN gets that far.
    for (Index j = 0; j < a.cols(); ++j) r(j, j) = r(j, j) > 0 ? r(j, j) * (1 + jitter) : 1;
    if (cholesky(r)) return r;
  }
}

}  // namespace fastfit
