// XᵀX of a packed block, by register tiles.
#pragma once

#include "simd/pack.hpp"
#include "simd/prefetch.hpp"
#include "simd/sums.hpp"
#include "simd/vector.hpp"

namespace fastfit {
namespace {

// A tile takes three quarters of the registers: 8 × 3 vectors of 32, or 4 × 3 of 16.
constexpr int kTileRows = kLanes == 8 ? 8 : 4;
constexpr int kTileVectors = 3;

template <int kRows, int kVectors>
void gram_tile(const Strips& strips, Index row, Index col, double* gram, Index stride,
               Prefetcher& shared_prefetcher) {
  Prefetcher prefetcher = shared_prefetcher;
  const double* left = strip_column(strips, row);
  const double* right[kVectors];
  double* corner = gram + row * stride + col;
  Vec totals[kRows][kVectors];
  FASTFIT_UNROLL
  for (int v = 0; v < kVectors; ++v) {
    right[v] = strip_column(strips, col + v * kLanes);
    FASTFIT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      totals[r][v] = Vec{};
      __builtin_prefetch(corner + r * stride + v * kLanes, 1, 2);
    }
  }
  const Index end = strips.rows * kStrip;
  for (Index at = 0; at < end; at += kStrip) {
    advance(prefetcher);
    Vec x[kVectors];
    FASTFIT_UNROLL
    for (int v = 0; v < kVectors; ++v) x[v] = load(right[v] + at);
    FASTFIT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vec factor = broadcast(left[at + r]);
      FASTFIT_UNROLL
      for (int v = 0; v < kVectors; ++v) totals[r][v] = fma(factor, x[v], totals[r][v]);
    }
  }
  FASTFIT_UNROLL
  for (int r = 0; r < kRows; ++r) {
    FASTFIT_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      double* to = corner + r * stride + v * kLanes;
      store(to, load(to) + totals[r][v]);
    }
  }
  shared_prefetcher = prefetcher;
}

// Tiles at the edges are cut to an even number of rows and to the vectors that reach the triangle.
template <int kRows = kTileRows, int kVectors = kTileVectors, class... Arguments>
FASTFIT_INLINE void fitted_gram_tile(Index rows, Index vectors, Arguments&&... arguments) {
  if constexpr (kRows > 2) {
    if (rows <= kRows - 2)
      return fitted_gram_tile<kRows - 2, kVectors>(rows, vectors, arguments...);
  }
  if constexpr (kVectors > 1) {
    if (vectors < kVectors)
      return fitted_gram_tile<kRows, kVectors - 1>(rows, vectors, arguments...);
  }
  gram_tile<kRows, kVectors>(arguments...);
}

inline void gram(Strips strips, Index first, Index last, Index from, double* gram, Index stride,
                 Prefetcher prefetcher) {
  for (Index col = first; col < last; col += kTileVectors * kLanes) {
    const Index first_row = col < from ? from : col / kTileRows * kTileRows;
    for (Index row = first_row; row < strips.cols; row += kTileRows) {
      const Index vectors = (smaller(last, row + kTileRows) - col + kLanes - 1) / kLanes;
      fitted_gram_tile(strips.cols - row, vectors, strips, row, col, gram, stride, prefetcher);
    }
  }
}

inline void thin_gram(const ColumnGroup& group, Transform transform, double* gram, Index stride) {
  for_each_group<kThinWidth>(group.cols, [&]<int cols>(Width<cols>, Index /*first*/) {
    Vec totals[cols][cols] = {};
    for_each_vector(group.rows, [&](auto step) {
      const Vec row_scale = load_weights(step, transform.row_scale);
      Vec x[cols];
      FASTFIT_UNROLL
      for (int i = 0; i < cols; ++i) {
        x[i] = (step.load(group.columns[i]) - transform.shift[i]) * row_scale * transform.scale[i];
        FASTFIT_UNROLL
        for (int j = 0; j <= i; ++j) totals[i][j] = fma(x[i], x[j], totals[i][j]);
      }
    });
    FASTFIT_UNROLL
    for (int i = 0; i < cols; ++i) {
      FASTFIT_UNROLL
      for (int j = 0; j <= i; ++j) gram[i * stride + j] += sum(totals[i][j]);
    }
  });
}

}  // namespace
}  // namespace fastfit
