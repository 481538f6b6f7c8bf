// Residuals and their products with X in about 32 digits, by error-free sums and products
// (Knuth's two-sum and Dekker's two-product).
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

// The unevaluated sum high + low.
struct Pair {
  Vec high;
  Vec low;
};

FASTFIT_INLINE Pair exact_sum(Vec a, Vec b) {
  const Vec total = a + b;
  const Vec part = total - a;
  return {total, (a - (total - part)) + (b - part)};
}

FASTFIT_INLINE Pair exact_product(Vec a, Vec b) {
  const Vec product = a * b;
#if defined(__AVX2__) || defined(__aarch64__)
  return {product, fma(a, b, -product)};
#else
  const auto halves = [](Vec value) {
    const Vec spread = value * (0x1p27 + 1);
    const Vec high = spread - (spread - value);
    return Pair{high, value - high};
  };
  const Pair x = halves(a);
  const Pair y = halves(b);
  return {product, ((x.high * y.high - product) + x.high * y.low + x.low * y.high) + x.low * y.low};
#endif
}

FASTFIT_INLINE Pair add_product(Pair total, Vec a, Vec b) {
  const Pair product = exact_product(a, b);
  const Pair added = exact_sum(total.high, product.high);
  return {added.high, total.low + (added.low + product.low)};
}

inline void residual_products(VectorSet<const double> columns, Index rows, const double* coef,
                              const double* coef_low, const double* y, const double* weights,
                              double* sums) {
  for_each_group<4>(rows / kLanes, [&]<int count>(Width<count>, Index first) {
    const Index row = first * kLanes;
    Pair residual[count];
    FASTFIT_UNROLL
    for (int v = 0; v < count; ++v) residual[v] = {load(y + row + v * kLanes), Vec{}};
    for (Index j = 0; j < columns.count; ++j) {
      const double* x = columns.data + j * columns.stride + row;
      FASTFIT_UNROLL
      for (int v = 0; v < count; ++v) {
        const Vec value = load(x + v * kLanes);
        residual[v] = add_product(residual[v], value, broadcast(-coef[j]));
        residual[v].low = fma(value, broadcast(-coef_low[j]), residual[v].low);
      }
    }
    FASTFIT_UNROLL
    for (int v = 0; v < count; ++v) {
      const Vec weight = load(weights + row + v * kLanes);
      const Pair normal = exact_sum(residual[v].high, residual[v].low);
      residual[v] = exact_product(normal.high, weight);
      residual[v].low = fma(normal.low, weight, residual[v].low);
    }
    for (Index j = 0; j < columns.count; ++j) {
      double* to = sums + 2 * kStrip * j;
      Pair total{load(to), load(to + kStrip)};
      FASTFIT_UNROLL
      for (int v = 0; v < count; ++v) {
        const Vec x = load(columns.data + j * columns.stride + row + v * kLanes);
        total = add_product(total, x, residual[v].high);
        total.low = fma(x, residual[v].low, total.low);
      }
      store(to, total.high);
      store(to + kStrip, total.low);
    }
  });
}

}  // namespace
}  // namespace fastfit
