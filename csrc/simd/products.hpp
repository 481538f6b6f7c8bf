// Products of a block of X, read in place, with a few vectors.
#pragma once

#include "simd/prefetch.hpp"
#include "simd/vector.hpp"

namespace fastfit {
namespace {

// Vectors that share one read of the block; their accumulators fill the registers.
constexpr int kOutputs = 3;

template <class T, int kCount>
void multiply_rows_as(RowBlock block, const double* shift, const double* w, Index w_stride,
                      double* z, Index z_stride) {
  const RowPrefetcher<T> prefetcher(block);
  for (Index first = 0; first < block.rows; first += kLanes) {
    const T* x[kLanes];
    Vec totals[kCount][kLanes] = {};
    FASTFIT_UNROLL
    for (Index r = 0; r < kLanes; ++r)
      x[r] = row_start<T>(block, smaller(first + r, block.rows - 1));
    for_each_vector(block.cols, [&](auto step) {
      prefetcher.template request<kLanes>(first, step.at);
      const Vec centre = step.load(shift);
      Vec coef[kCount];
      FASTFIT_UNROLL
      for (int k = 0; k < kCount; ++k) coef[k] = step.load(w + k * w_stride);
      FASTFIT_UNROLL
      for (Index r = 0; r < kLanes; ++r) {
        const Vec value = step.load(x[r]) - centre;
        FASTFIT_UNROLL
        for (int k = 0; k < kCount; ++k) totals[k][r] = fma(value, coef[k], totals[k][r]);
      }
    });
    FASTFIT_UNROLL
    for (int k = 0; k < kCount; ++k) {
      double* to = z + k * z_stride + first;
      store(to, load(to) + sum_each(totals[k]));
    }
  }
}

inline void multiply_rows(RowBlock block, const double* shift, VectorSet<const double> w,
                          VectorSet<double> z) {
  for_each_group<kOutputs>(w.count, [&]<int count>(Width<count>, Index k) {
    const auto multiply = block.first.type == Type::f64 ? multiply_rows_as<double, count>
                                                        : multiply_rows_as<float, count>;
    multiply(block, shift, w.data + k * w.stride, w.stride, z.data + k * z.stride, z.stride);
  });
}

inline void multiply_columns(const ColumnGroup& group, const double* shift,
                             VectorSet<const double> w, VectorSet<double> z) {
  for_each_group<kStrip>(group.cols, [&]<int cols>(Width<cols>, Index first) {
    for_each_vector(group.rows, [&](auto step) {
      Vec x[cols];
      FASTFIT_UNROLL
      for (int c = 0; c < cols; ++c) x[c] = step.load(group.columns[first + c]) - shift[first + c];
      for (Index k = 0; k < w.count; ++k) {
        double* to = z.data + k * z.stride + step.at;
        Vec total = load(to);
        FASTFIT_UNROLL
        for (int c = 0; c < cols; ++c) {
          total = fma(x[c], broadcast(w.data[k * w.stride + first + c]), total);
        }
        store(to, total);
      }
    });
  });
}

template <class T, int kCount>
void project_rows_as(RowBlock block, const double* shift, const double* d, Index d_stride,
                     double* g, Index g_stride) {
  const RowPrefetcher<T> prefetcher(block);
  for_each_group<4>(block.rows, [&]<int rows>(Width<rows>, Index first) {
    const T* x[rows];
    Vec factors[kCount][rows];
    FASTFIT_UNROLL
    for (int r = 0; r < rows; ++r) {
      x[r] = row_start<T>(block, first + r);
      FASTFIT_UNROLL
      for (int k = 0; k < kCount; ++k) factors[k][r] = broadcast(d[k * d_stride + first + r]);
    }
    for_each_vector(block.cols, [&](auto step) {
      prefetcher.template request<rows>(first, step.at);
      const Vec centre = step.load(shift);
      Vec values[rows];
      FASTFIT_UNROLL
      for (int r = 0; r < rows; ++r) values[r] = step.load(x[r]) - centre;
      FASTFIT_UNROLL
      for (int k = 0; k < kCount; ++k) {
        Vec total = values[0] * factors[k][0];
        FASTFIT_UNROLL
        for (int r = 1; r < rows; ++r) total = fma(values[r], factors[k][r], total);
        double* to = g + k * g_stride + step.at;
        store(to, load(to) + total);
      }
    });
  });
}

inline void project_rows(RowBlock block, const double* shift, VectorSet<const double> d,
                         VectorSet<double> g) {
  for_each_group<kOutputs>(d.count, [&]<int count>(Width<count>, Index k) {
    const auto project = block.first.type == Type::f64 ? project_rows_as<double, count>
                                                       : project_rows_as<float, count>;
    project(block, shift, d.data + k * d.stride, d.stride, g.data + k * g.stride, g.stride);
  });
}

inline void project_columns(const ColumnGroup& group, const double* shift,
                            VectorSet<const double> d, VectorSet<double> g) {
  for_each_group<kOutputs>(d.count, [&]<int count>(Width<count>, Index output) {
    for (Index first = 0; first < group.cols; first += kLanes) {
      Vec totals[count][kLanes] = {};
      for_each_vector(group.rows, [&](auto step) {
        Vec factors[count];
        FASTFIT_UNROLL
        for (int k = 0; k < count; ++k) factors[k] = step.load(d.data + (output + k) * d.stride);
        FASTFIT_UNROLL
        for (Index c = 0; c < kLanes; ++c) {
          const Vec value = step.load(group.columns[first + c]) - shift[first + c];
          FASTFIT_UNROLL
          for (int k = 0; k < count; ++k) totals[k][c] = fma(value, factors[k], totals[k][c]);
        }
      });
      const Mask used = first_lanes(smaller(kLanes, group.cols - first));
      FASTFIT_UNROLL
      for (int k = 0; k < count; ++k) {
        double* to = g.data + (output + k) * g.stride + first;
        store(to, load(to) + (used ? sum_each(totals[k]) : Vec{}));
      }
    }
  });
}

}  // namespace
}  // namespace fastfit
