// Banded matrices, and kStrip vectors side by side to multiply by them and solve with them.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

inline void multiply_diagonals(const Diagonals& a, const double* x, double* out) {
  for (Index v = 0; v < kStrip; v += kLanes) {
    for (Index j = 0; j < a.size; ++j) {
      const Index at = j * kStrip + v;
      Vec total = fma(broadcast(a.values[j * a.count]), load(x + at), load(out + at));
      for (Index d = 1; d < a.count; ++d) {
        const Index far = a.offsets[d];
        if (j + far < a.size)
          total = fma(broadcast(a.values[j * a.count + d]), load(x + at + far * kStrip), total);
        if (j >= far) {
          const Vec entry = broadcast(a.values[(j - far) * a.count + d]);
          total = fma(entry, load(x + at - far * kStrip), total);
        }
      }
      store(out + at, total);
    }
  }
}

inline void factor_band(double* band, Index size, Index width) {
  // A pivot that has lost more of its diagonal entry than this is rounding.
  constexpr double kLeastShare = 1e-14;
  const Index stride = width + 1;
  for (Index j = 0; j < size; ++j) {
    double* column = band + j * stride;
    const Index below = smaller(width, size - 1 - j);
    double least = 1e-100;
    for (Index k = 1; k <= smaller(width, j); ++k) {
      const double left = column[k - k * stride];
      least += kLeastShare * left * left;
    }
    const double inverse = column[0] > least ? 1 / __builtin_sqrt(column[0]) : 0;
    for (Index k = 1; k <= below; ++k) column[k] *= inverse;
    column[0] = inverse;
    for (Index k = 1; k <= below; ++k) {
      double* later = column + k * stride;
      const Vec factor = broadcast(-column[k]);
      for_each_vector(below + 1 - k, [&](auto step) {
        step.store(later, fma(factor, step.load(column + k), step.load(later)));
      });
    }
  }
}

inline void solve_band(const double* band, Index size, Index width, bool forward, double* x) {
  const Index stride = width + 1;
  // The nearest unknown comes last, so that the other products need not wait for it.
  const auto solve = [&](Index j, Index count, Index x_step, Index band_step) {
    const double* pivot = band + j * stride;
    FASTFIT_UNROLL
    for (Index v = 0; v < kStrip; v += kLanes) {
      double* own = x + j * kStrip + v;
      Vec even = {};
      Vec odd = {};
      Index k = count;
      for (; k > 2; k -= 2) {
        even = fma(broadcast(pivot[k * band_step]), load(own + k * x_step), even);
        odd = fma(broadcast(pivot[(k - 1) * band_step]), load(own + (k - 1) * x_step), odd);
      }
      Vec rest = load(own) - (even + odd);
      for (; k > 0; --k) rest = fma(broadcast(-pivot[k * band_step]), load(own + k * x_step), rest);
      store(own, rest * *pivot);
    }
  };
  for (Index j = 0; forward && j < size; ++j) solve(j, smaller(width, j), -kStrip, -width);
  for (Index j = size - 1; j >= 0; --j) solve(j, smaller(width, size - 1 - j), kStrip, 1);
}

inline void dot_lanes(const double* x, const double* y, Index size, double* dots) {
  for (Index v = 0; v < kStrip; v += kLanes) {
    Vec total = load(dots + v);
    for (Index at = v; at < size * kStrip; at += kStrip)
      total = fma(load(x + at), load(y + at), total);
    store(dots + v, total);
  }
}

inline void add_lanes(const double* factors, const double* x, Index size, double* y) {
  for (Index at = 0; at < size * kStrip; at += kLanes)
    store(y + at, fma(load(factors + at % kStrip), load(x + at), load(y + at)));
}

}  // namespace
}  // namespace fastfit
