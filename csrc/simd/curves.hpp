// Where values lie among a curve's knots, and the products of curves with each other.
#pragma once

#include "simd/levels.hpp"

namespace fastfit {
namespace {

// Up to so many edges, comparing with each is quicker than the gathers of a bisection.
constexpr Index kMostScannedEdges = 48;

struct Interval {
  Vec number;  // How many edges are at most the value.
  Vec low;
  Vec high;
};

// `knots` has the edges, with one more before them and one after.
FASTFIT_INLINE Interval interval_of(Vec x, const double* knots, Index edges) {
  if (edges <= kMostScannedEdges) {
    Interval found{Vec{}, broadcast(knots[0]), broadcast(knots[1])};
    for (Index k = 1; k <= edges; ++k) {
      const Vec edge = broadcast(knots[k]);
      const Mask is_past = x >= edge;
      found = {is_past ? found.number + 1 : found.number, is_past ? edge : found.low,
               is_past ? broadcast(knots[k + 1]) : found.high};
    }
    return found;
  }
  Mask first = {};
  for (Index size = edges + 1; size > 1; size -= size / 2)
    first = x >= gather(knots, first + size / 2) ? first + size / 2 : first;
  return {__builtin_convertvector(first, Vec), gather(knots, first), gather(knots + 1, first)};
}

inline void find_positions(const double* values, Index count, const double* knots, Index segments,
                           bool whole, double* positions) {
  for_each_vector(count, [&](auto step) {
    const Vec x = step.load(values);
    const auto [number, low, high] = interval_of(x, knots, segments - 1);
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
