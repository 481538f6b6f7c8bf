// Products with a term of an additive model, for kStrip vectors at once. A row then costs what one
// vector would, and needs no gather or scatter instruction.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

constexpr Index kPlacedRows = 128;

// Where some rows lie on an axis: at a level, or between a knot and the next.
template <int kTouched>
struct Placed {
  static constexpr int kCount = kTouched;

  alignas(64) std::int32_t codes[kPlacedRows];
  alignas(64) double shares[kTouched][kPlacedRows];

  FASTFIT_INLINE Placed(const AxisRows& axis, Index first, Index rows, Index stride) {
    const auto step = static_cast<std::int32_t>(stride);
    if constexpr (kTouched == 2) {
      const auto last = static_cast<std::int32_t>(axis.size - 2);
      const float* positions = axis.positions + first;
      for (Index i = 0; i < rows; ++i) {
        const auto whole = static_cast<std::int32_t>(positions[i]);
        const std::int32_t code = whole < last ? whole : last;
        codes[i] = code * step;
        shares[1][i] = positions[i] - static_cast<float>(code);
        shares[0][i] = 1 - shares[1][i];
      }
    } else {
      for (Index i = 0; i < rows; ++i) {
        const std::int32_t code = axis.codes ? axis.codes[first + i] : 0;
        codes[i] = code < 0 ? 0 : code * step;
        shares[0][i] = code < 0 ? 0 : 1;
      }
      for (Index i = 0; axis.values && i < rows; ++i) shares[0][i] *= axis.values[first + i];
    }
  }

  FASTFIT_INLINE Index code(Index row) const { return codes[row]; }
  FASTFIT_INLINE double share(int side, Index row) const { return shares[side][row]; }
};

// The outer axis of a term of one column.
struct Unplaced {
  static constexpr int kCount = 1;

  FASTFIT_INLINE Unplaced(const AxisRows& /*axis*/, Index /*first*/, Index /*rows*/,
                          Index /*stride*/) {}
  FASTFIT_INLINE Index code(Index /*row*/) const { return 0; }
  FASTFIT_INLINE double share(int /*side*/, Index /*row*/) const { return 1; }
};

// Calls visit(outer, inner, row of the block, row of the grid's rows). Codes count `width` values
// a cell.
template <class Outer, class Inner, class Visit>
FASTFIT_INLINE void for_each_placed_as(const GridRows& grid, Index width, const Visit& visit) {
  for (Index first = 0; first < grid.rows; first += kPlacedRows) {
    const Index rows = smaller(kPlacedRows, grid.rows - first);
    const Outer outer(grid.outer, first, rows, grid.inner.size * width);
    const Inner inner(grid.inner, first, rows, width);
    for (Index i = 0; i < rows; ++i) visit(outer, inner, i, first + i);
  }
}

template <class Visit>
FASTFIT_INLINE void for_each_placed(const GridRows& grid, Index width, const Visit& visit) {
  const bool is_pair = grid.outer.size > 0;
  if (grid.outer.positions) return for_each_placed_as<Placed<2>, Placed<2>>(grid, width, visit);
  if (grid.inner.positions) {
    return is_pair ? for_each_placed_as<Placed<1>, Placed<2>>(grid, width, visit)
                   : for_each_placed_as<Unplaced, Placed<2>>(grid, width, visit);
  }
  return is_pair ? for_each_placed_as<Placed<1>, Placed<1>>(grid, width, visit)
                 : for_each_placed_as<Unplaced, Placed<1>>(grid, width, visit);
}

inline void multiply_grid(const GridRows& grid, const double* heights, double* z) {
  const Index next = grid.inner.size * kStrip;
  const auto add = [=]<class Outer, class Inner>(const Outer& outer, const Inner& inner, Index i,
                                                 Index row) {
    const double* corner = heights + outer.code(i) + inner.code(i);
    FASTFIT_UNROLL
    for (Index v = 0; v < kStrip; v += kLanes) {
      Vec total = load(z + row * kStrip + v);
      FASTFIT_UNROLL
      for (int a = 0; a < Outer::kCount; ++a) {
        Vec along = inner.share(0, i) * load(corner + a * next + v);
        if constexpr (Inner::kCount == 2)
          along = fma(broadcast(inner.share(1, i)), load(corner + a * next + kStrip + v), along);
        total = fma(broadcast(outer.share(a, i)), along, total);
      }
      store(z + row * kStrip + v, total);
    }
  };
  for_each_placed(grid, kStrip, add);
}

inline void project_grid(const GridRows& grid, const double* d, double* sums) {
  const Index next = grid.inner.size * kStrip;
  const auto add = [=]<class Outer, class Inner>(const Outer& outer, const Inner& inner, Index i,
                                                 Index row) {
    double* corner = sums + outer.code(i) + inner.code(i);
    FASTFIT_UNROLL
    for (Index v = 0; v < kStrip; v += kLanes) {
      const Vec whole = load(d + row * kStrip + v);
      FASTFIT_UNROLL
      for (int a = 0; a < Outer::kCount; ++a) {
        const Vec part = outer.share(a, i) * whole;
        FASTFIT_UNROLL
        for (int b = 0; b < Inner::kCount; ++b) {
          double* place = corner + a * next + b * kStrip + v;
          store(place, fma(broadcast(inner.share(b, i)), part, load(place)));
        }
      }
    }
  };
  for_each_placed(grid, kStrip, add);
}

inline void cross_grid(const GridRows& grid, const double* weights, Index diagonals, double* sums) {
  const Index next = grid.inner.size * diagonals;
  const auto add = [=]<class Outer, class Inner>(const Outer& outer, const Inner& inner, Index i,
                                                 Index row) {
    double* corner = sums + outer.code(i) + inner.code(i);
    const double low = inner.share(0, i);
    const double high = inner.share(Inner::kCount - 1, i);
    FASTFIT_UNROLL
    for (int a = 0; a < Outer::kCount; ++a) {
      const double weight = weights[row] * outer.share(a, i) * outer.share(a, i);
      corner[a * next] += weight * low * low;
      if constexpr (Inner::kCount == 2) {
        corner[a * next + 1] += weight * low * high;
        corner[a * next + diagonals] += weight * high * high;
      }
    }
    if constexpr (Outer::kCount == 2) {
      const double weight = weights[row] * outer.share(0, i) * outer.share(1, i);
      corner[3] += weight * low * low;
      corner[4] += weight * low * high;
      corner[diagonals + 2] += weight * low * high;
      corner[diagonals + 3] += weight * high * high;
    }
  };
  for_each_placed(grid, diagonals, add);
}

inline void curve_lanes(VectorSet<const double> curvatures, const double* weights, Index rows,
                        double* z, Index stride) {
  for (Index i = 0; i < rows; ++i) {
    const double weight = weights ? weights[i] : 1;
    FASTFIT_UNROLL
    for (Index v = i * kStrip; v < (i + 1) * kStrip; v += kLanes) {
      Vec mean = {};
      for (Index k = 0; curvatures.count > 1 && k < curvatures.count; ++k)
        mean += curvatures.data[k * curvatures.stride + i] * load(z + k * stride + v);
      for (Index k = 0; k < curvatures.count; ++k) {
        const double own = weight * curvatures.data[k * curvatures.stride + i];
        store(z + k * stride + v, own * (load(z + k * stride + v) - mean));
      }
    }
  }
}

}  // namespace
}  // namespace fastfit
