// Moves blocks into and out of the strip layout.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

// Where column `col` of row 0 lies.
FASTFIT_INLINE double* strip_column(const Strips& strips, Index col) {
  const auto index = static_cast<std::size_t>(col);
  return strips.data + index / kStrip * strips.strip_stride + index % kStrip;
}

// The row's scale comes first, so that a zero weight silences a value that `scale` would overflow.
template <class T>
FASTFIT_INLINE void pack_rows_as(RowBlock block, Transform transform, Strips out) {
  for_each_group<4>(block.rows, [&]<int rows>(Width<rows>, Index first) {
    const T* x[rows];
    Vec row_scale[rows];
    FASTFIT_UNROLL
    for (int r = 0; r < rows; ++r) {
      x[r] = row_start<T>(block, first + r);
      row_scale[r] = broadcast(transform.row_scale ? transform.row_scale[first + r] : 1.0);
    }
    for_each_vector(block.cols, [&](auto step) {
      const Vec shift = load(transform.shift + step.at);
      const Vec scale = load(transform.scale + step.at);
      double* to = strip_column(out, step.at) + first * kStrip;
      FASTFIT_UNROLL
      for (int r = 0; r < rows; ++r) {
        store(to + r * kStrip, (step.load(x[r]) - shift) * row_scale[r] * scale);
      }
    });
  });
}

inline void pack_rows(RowBlock block, Transform transform, Strips out) {
  if (block.first.type == Type::f64) {
    pack_rows_as<double>(block, transform, out);
  } else {
    pack_rows_as<float>(block, transform, out);
  }
}

inline void pack_columns(const ColumnGroup& group, Transform transform, double* strip) {
  for (Index first = 0; first < group.cols; first += kLanes) {
    const Vec scale = load(transform.scale + first);
    for_each_vector(group.rows, [&](auto step) {
      const Vec row_scale = transform.row_scale ? step.load(transform.row_scale) : broadcast(1);
      Vec square[kLanes];
      FASTFIT_UNROLL
      for (Index c = 0; c < kLanes; ++c) {
        square[c] = (step.load(group.columns[first + c]) - transform.shift[first + c]) * row_scale;
      }
      transpose(square);
      FASTFIT_UNROLL
      for (Index r = 0; r < kLanes; ++r) {
        store(strip + (step.at + r) * kStrip + first, square[r] * scale);
      }
    });
  }
}

inline void unpack(Strips strips, double* out, Index stride) {
  for (Index first = 0; first < strips.cols; first += kLanes) {
    const double* from = strip_column(strips, first);
    for (Index row = 0; row < strips.rows || row % kStrip != 0; row += kLanes) {
      Vec square[kLanes];
      FASTFIT_UNROLL
      for (Index r = 0; r < kLanes; ++r) {
        square[r] = row + r < strips.rows ? load(from + (row + r) * kStrip) : Vec{};
      }
      transpose(square);
      FASTFIT_UNROLL
      for (Index c = 0; c < kLanes; ++c) store(out + (first + c) * stride + row, square[c]);
    }
  }
}

}  // namespace
}  // namespace fastfit
