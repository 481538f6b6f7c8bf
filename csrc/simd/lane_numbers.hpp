// Arithmetic that reads the same for a Vec and for a Pair, so that a kernel is written once for 16
// digits and for 32.
#pragma once

#include "simd/compensated.hpp"

namespace fastfit {
namespace {

// For |high| ≥ |low|.
FASTFIT_INLINE Pair normalized(Vec high, Vec low) {
  const Vec total = high + low;
  return {total, low - (total - high)};
}

FASTFIT_INLINE Pair operator-(Pair a) {
  return {-a.high, -a.low};
}

FASTFIT_INLINE Pair operator+(Pair a, Pair b) {
  const Pair total = exact_sum(a.high, b.high);
  return normalized(total.high, total.low + (a.low + b.low));
}

FASTFIT_INLINE Pair operator-(Pair a, Pair b) {
  return a + -b;
}

FASTFIT_INLINE Pair operator*(Pair a, Pair b) {
  const Pair product = exact_product(a.high, b.high);
  return normalized(product.high, fma(a.high, b.low, fma(a.low, b.high, product.low)));
}

FASTFIT_INLINE Pair operator/(Pair a, Pair b) {
  const Vec first = a.high / b.high;
  return normalized(first, (a - Pair{first, Vec{}} * b).high / b.high);
}

FASTFIT_INLINE Pair fma(Pair a, Pair b, Pair c) {
  return a * b + c;
}

FASTFIT_INLINE Vec rounded(Vec value) {
  return value;
}

FASTFIT_INLINE Vec rounded(Pair value) {
  return value.high;
}

FASTFIT_INLINE Vec choose(Mask first, Vec a, Vec b) {
  return first ? a : b;
}

FASTFIT_INLINE Pair choose(Mask first, Pair a, Pair b) {
  return {first ? a.high : b.high, first ? a.low : b.low};
}

// Reads and writes kLanes of the lanes of an entry.
template <Index kParts>
struct Entries {
  using Number = Vec;
  static FASTFIT_INLINE Vec of(Vec value) { return value; }
  static FASTFIT_INLINE Vec get(const double* lanes, Index at) { return load(lanes + at * kStrip); }
  static FASTFIT_INLINE void put(double* lanes, Index at, Vec value) {
    store(lanes + at * kStrip, value);
  }
};

template <>
struct Entries<2> {
  using Number = Pair;
  static FASTFIT_INLINE Pair of(Vec value) { return {value, Vec{}}; }
  static FASTFIT_INLINE Pair get(const double* lanes, Index at) {
    return {Entries<1>::get(lanes, 2 * at), Entries<1>::get(lanes, 2 * at + 1)};
  }
  static FASTFIT_INLINE void put(double* lanes, Index at, Pair value) {
    Entries<1>::put(lanes, 2 * at, value.high);
    Entries<1>::put(lanes, 2 * at + 1, value.low);
  }
};

using Plain = Entries<1>;

}  // namespace
}  // namespace fastfit
