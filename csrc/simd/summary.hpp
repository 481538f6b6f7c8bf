// Sums, squares and extremes of the columns of a block, read in place.
#pragma once

#include "simd/prefetch.hpp"
#include "simd/sums.hpp"
#include "simd/vector.hpp"

namespace fastfit {
namespace {

struct LaneTotals {
  Vec sum = {};
  Vec square = {};
  Vec largest = {};

  FASTFIT_INLINE void add(Vec x, Vec row_scale) {
    sum = fma(x, row_scale, sum);
    square = fma(x, x, square);
    largest = max(abs(x), largest);
  }
};

template <class T>
void summarize_rows_as(RowBlock block, Transform transform, ColumnTotals totals) {
  const RowPrefetcher<T> prefetcher(block);
  for_each_group<4>(block.rows, [&]<int rows>(Width<rows>, Index first) {
    const T* x[rows];
    Vec row_scale[rows];
    FASTFIT_UNROLL
    for (int r = 0; r < rows; ++r) {
      x[r] = row_start<T>(block, first + r);
      row_scale[r] = broadcast(transform.row_scale ? transform.row_scale[first + r] : 1.0);
    }
    for_each_vector(block.cols, [&](auto step) {
      prefetcher.template request<rows>(first, step.at);
      const Vec shift = step.load(transform.shift);
      const Vec scale = step.load(transform.scale);
      LaneTotals lanes;
      FASTFIT_UNROLL
      for (int r = 0; r < rows; ++r)
        lanes.add((step.load(x[r]) - shift) * row_scale[r] * scale, row_scale[r]);
      store(totals.sums + step.at, load(totals.sums + step.at) + lanes.sum);
      store(totals.squares + step.at, load(totals.squares + step.at) + lanes.square);
      store(totals.largest + step.at, max(lanes.largest, load(totals.largest + step.at)));
    });
  });
}

inline void summarize_rows(RowBlock block, Transform transform, ColumnTotals totals) {
  const auto summarize =
      block.first.type == Type::f64 ? summarize_rows_as<double> : summarize_rows_as<float>;
  summarize(block, transform, totals);
}

inline void summarize_columns(const ColumnGroup& group, Transform transform, ColumnTotals totals) {
  for_each_group<4>(group.cols, [&]<int cols>(Width<cols>, Index first) {
    LaneTotals lanes[cols];
    for_each_vector(group.rows, [&](auto step) {
      const Vec row_scale = load_weights(step, transform.row_scale);
      FASTFIT_UNROLL
      for (int c = 0; c < cols; ++c) {
        const Vec x = step.load(group.columns[first + c]) - transform.shift[first + c];
        lanes[c].add(x * row_scale * transform.scale[first + c], row_scale);
      }
    });
    FASTFIT_UNROLL
    for (int c = 0; c < cols; ++c) {
      totals.sums[first + c] += sum(lanes[c].sum);
      totals.squares[first + c] += sum(lanes[c].square);
      double& largest = totals.largest[first + c];
      for (Index lane = 0; lane < kLanes; ++lane)
        largest = lanes[c].largest[lane] > largest ? lanes[c].largest[lane] : largest;
    }
  });
}

}  // namespace
}  // namespace fastfit
