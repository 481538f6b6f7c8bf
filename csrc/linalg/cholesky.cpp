#include "linalg/cholesky.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/triangle_tiles.hpp"
#include "runtime/blas.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Up to here a plain loop takes about a millisecond.
constexpr Index kPlainSize = 384;

// LAPACK's workers go on spinning through our next pass, which costs more than it gains on our own
// tiles up to here.
constexpr Index kLapackSize = 3000;

// Small enough that no BLAS call delays an interrupt noticeably.
constexpr Index kBlock = 512;

// A row's entries do not depend on each other, so one kernel call finds kStrip of them.
// Any `floors` give a row of zeros for a pivot that does not exceed them.
bool cholesky_by_rows(Matrix& a, const double* floors) {
  constexpr double kNoShift[kStrip] = {};
  for (Index i = 0; i < a.cols(); ++i) {
    const auto above = a.column(i).first(i);
    const double pivot = a(i, i) - dot(above, above);
    if (floors && !(pivot > floors[i])) {
      for (Index j = i; j < a.cols(); ++j) a(i, j) = 0;
      continue;
    }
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

// Solves Rᵀ·strip = strip.
void solve_strip(const Matrix& r, double* strip) {
  for (Index i = 0; i < r.cols(); ++i) {
    double row[kStrip];
    std::copy_n(strip + i * kStrip, kStrip, row);
    for (Index k = 0; k < i; ++k) {
      for (Index c = 0; c < kStrip; ++c) row[c] -= r(k, i) * strip[k * kStrip + c];
    }
    const double inverse = r(i, i) > 0 ? 1 / r(i, i) : 0;
    for (Index c = 0; c < kStrip; ++c) strip[i * kStrip + c] = row[c] * inverse;
  }
}

// A band of R's rows at a time. The Gram kernel sums what the bands so far explain of the rest.
bool cholesky_by_tiles(Matrix& a, const double* floors) {
  constexpr Index kBand = 64;
  constexpr Index kStripStride = (kBand + 1) * kStrip;
  const Index size = a.cols();
  Matrix explained(padded(size), padded(size));
  Vector band(ceil_div(size, kStrip) * kStripStride);
  for (Index first = 0; first < size; first += kBand) {
    const Index next = std::min(first + kBand, size);
    Matrix r(next - first, next - first);
    for (Index j = first; j < next; ++j) {
      for (Index i = first; i <= j; ++i) r(i - first, j - first) = a(i, j) - explained(i, j);
    }
    if (!cholesky_by_rows(r, floors ? floors + first : nullptr)) return false;
    for (Index j = first; j < next; ++j) std::copy_n(&r(0, j - first), j - first + 1, &a(first, j));
    if (next == size) break;

    const Strips rest{band.data(), kStripStride, kBand, size - next};
    for_each_chunk({rest.cols, 2 * kStrip}, [&](Range chunk) {
      for_each_block(chunk, kStrip, [&](Range cols) {
        double* strip = rest.data + cols.begin / kStrip * kStripStride;
        const auto for_each_cell = [&](const auto& visit) {
          for (Index j = cols.begin; j < cols.end; ++j) {
            for (Index i = 0; i < kBand; ++i)
              visit(strip[i * kStrip + j % kStrip], first + i, next + j);
          }
        };
        std::fill_n(strip, kBand * kStrip, 0.0);
        for_each_cell([&](double& cell, Index i, Index j) { cell = a(i, j) - explained(i, j); });
        solve_strip(r, strip);
        for_each_cell([&](double cell, Index i, Index j) { a(i, j) = cell; });
      });
    });
    const std::vector<TriangleTile> tiles = triangle_tiles(rest.cols, thread_count());
    parallel_for(std::ssize(tiles), [&](Index k) {
      tiles[k].add_products(rest, &explained(next, next), explained.rows(), {});
    });
    check_interrupt();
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
  if (a.cols() <= kPlainSize) return cholesky_by_rows(a, nullptr);
  return a.cols() <= kLapackSize ? cholesky_by_tiles(a, nullptr) : cholesky_by_blocks(a);
}

Matrix semidefinite_root(Matrix a, std::span<const double> floors) {
  cholesky_by_tiles(a, floors.data());
  for (Index j = 0; j < a.cols(); ++j) std::ranges::fill(a.column(j).subspan(j + 1), 0.0);
  return a;
}

Matrix regularized_cholesky(const Matrix& a, double jitter) {
  for (;; jitter *= 100) {
    Matrix r = jitter < 100 ? a : Matrix(a.rows(), a.cols());  // Only NaN gets that far.
    for (Index j = 0; j < a.cols(); ++j) r(j, j) = r(j, j) > 0 ? r(j, j) * (1 + jitter) : 1;
    if (cholesky(r)) return r;
  }
}

}  // namespace fastfit
