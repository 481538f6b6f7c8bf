// Where values lie among a curve's knots, and the products of curves with each other.
#pragma once

#include "simd/levels.hpp"
#include "simd/math.hpp"

namespace fastfit {
namespace {

// Up to so many edges, comparing with each is quicker than the gathers of a bisection.
constexpr Index kMostScannedEdges = 48;

// How many edges are at most x. `knots` has the edges, with one more before them and one after.
FASTFIT_INLINE Mask segment_of(Vec x, const double* knots, Index edges) {
  Mask segment = {};
  if (edges <= kMostScannedEdges) {
    for (Index k = 1; k <= edges; ++k) segment -= x >= broadcast(knots[k]);  // True is −1.
    return segment;
  }
  for (Index size = edges + 1; size > 1; size -= size / 2)
    segment = x >= gather(knots, segment + size / 2) ? segment + size / 2 : segment;
  return segment;
}

inline void find_positions(const double* values, Index count, const double* knots, Index segments,
                           bool whole, double* positions) {
  const LevelValues lows(knots, segments);
  const LevelValues highs(knots + 1, segments);
  for_each_vector(count, [&](auto step) {
    const Vec x = step.load(values);
    const Mask segment = segment_of(x, knots, segments - 1);
    const Vec low = lows.at(segment);
    const Vec high = highs.at(segment);
    // The whole number as a double, which AVX2 has no instruction for.
    const Vec number = from_bits(segment + bits_of(broadcast(kRounder))) - kRounder;
    const Vec fraction = max((x - low) / (high - low), Vec{});
    const Vec part = whole ? Vec{} : fraction < 1 ? fraction : broadcast(1);
    step.store(positions, number + part + 0 * x);
  });
}

inline void split_positions(const double* positions, Index count, Index segments,
                            const double* shift, const double* scale, std::int32_t* codes,
                            double* fractions) {
  const LevelValues shifts(shift, shift ? segments : 0);
  const LevelValues scales(scale, scale ? segments : 0);
  const Vec last = broadcast(static_cast<double>(segments - 1));
  for_each_vector(count, [&](auto step) {
    __builtin_prefetch(positions + count + step.at);  // The next block's.
    const Vec position = step.load(positions);
    const Vec above = max(position, Vec{});  // Zero for NaN.
    const Codes code = __builtin_convertvector(above < last ? above : last, Codes);
    __builtin_memcpy(codes + step.at, &code, sizeof code);
    const Mask places = load_codes(Step<true>{step.at, kLanes}, codes);
    Vec fraction = position - __builtin_convertvector(code, Vec);
    if (shift) fraction -= shifts.at(places);
    if (scale) fraction *= scales.at(places);
    store(fractions + step.at, fraction);
  });
}

inline void cross_curves(const LevelBlock* curves, Index count, const double* weights,
                         double* cells) {
  using Cell = double __attribute__((vector_size(32)));
  for (Index b = 1; b < count; ++b) {
    const LevelBlock& outer = curves[b];
    Cell alone[Scatter::kRows];
    Cell with_inner[Scatter::kRows];
    for (Index i = 0; i < outer.rows; ++i) {
      const double weight = weights ? weights[i] : 1;
      alone[i] = Cell{weight, weight * outer.values[i], 0, 0};
      with_inner[i] = Cell{0, 0, weight, weight * outer.values[i]};
    }
    for (Index a = 0; a < b; ++a) {
      const LevelBlock inner = curves[a];
      const std::int32_t* outer_codes = outer.codes;
      for (Index i = 0; i < inner.rows; ++i) {
        double* place = cells + 4 * (outer_codes[i] * inner.levels + inner.codes[i]);
        Cell cell;
        __builtin_memcpy(&cell, place, sizeof cell);
        cell += alone[i] + inner.values[i] * with_inner[i];
        __builtin_memcpy(place, &cell, sizeof cell);
      }
      cells += 4 * inner.levels * outer.levels;
    }
  }
}

}  // namespace
}  // namespace fastfit
