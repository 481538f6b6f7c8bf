// exp and log on vectors, to within two units in the last place.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

// ln 2 in two parts; the first ends in enough zeros that its product with an exponent is exact.
constexpr double kLogTwoHigh = 0x1.62e42feep-1;
constexpr double kLogTwoLow = 0x1.a39ef35793c76p-33;

// Added to a double, it leaves the nearest integer in the low bits.
constexpr double kRounder = 0x1.8p52;

FASTFIT_INLINE Mask bits_of(Vec value) {
  return reinterpret_cast<Mask>(value);
}
FASTFIT_INLINE Vec from_bits(Mask bits) {
  return reinterpret_cast<Vec>(bits);
}

// e^x·2^shift, which must be a normal number.
FASTFIT_INLINE Vec shifted_exp(Vec x, Mask shift) {
  const Vec rounded = fma(x, broadcast(0x1.71547652b82fep0), broadcast(kRounder));
  const Vec power = rounded - kRounder;
  const Vec r = fma(power, broadcast(-kLogTwoLow), fma(power, broadcast(-kLogTwoHigh), x));
  double coefficient = 1.0 / 6227020800;  // 1 / 13!
  Vec series = broadcast(coefficient);
  FASTFIT_UNROLL
  for (int order = 13; order > 0; --order) {
    coefficient *= order;
    series = fma(series, r, broadcast(order <= 2 ? 1.0 : coefficient));
  }
  const Mask exponent = bits_of(rounded) - bits_of(broadcast(kRounder)) + (shift + 1023);
  return series * from_bits(exponent << 52);
}

// For x ≤ 0. The result fades through the subnormal numbers to zero.
FASTFIT_INLINE Vec exp_negative(Vec x) {
  return shifted_exp(max(broadcast(-750), x), Mask{} + 100) * 0x1p-100;
}

// For any x. The result also overflows to infinity.
FASTFIT_INLINE Vec exp(Vec x) {
  x = x > 750 ? broadcast(750) : max(broadcast(-750), x);
  return shifted_exp(x, x > 0 ? Mask{} - 100 : Mask{} + 100) *
         (x > 0 ? broadcast(0x1p100) : broadcast(0x1p-100));
}

// For normal x > 0: x = m·2^e with m near 1, and ln m = 2·atanh((m − 1) / (m + 1)).
FASTFIT_INLINE Vec log(Vec x) {
  using Unsigned = std::uint64_t __attribute__((vector_size(8 * kLanes)));
  const Mask moved =
      bits_of(x) + (bits_of(broadcast(1)) - bits_of(broadcast(0x1.6a09e667f3bcdp-1)));
  const Mask exponent = reinterpret_cast<Mask>(reinterpret_cast<Unsigned>(moved) >> 52);
  const Vec power = from_bits(exponent + bits_of(broadcast(kRounder))) - (kRounder + 1023);
  const Vec m = from_bits(bits_of(x) - (exponent << 52) + bits_of(broadcast(1)));
  const Vec s = (m - 1) / (m + 1);
  const Vec squared = s * s;
  Vec series = broadcast(2.0 / 21);
  FASTFIT_UNROLL
  for (int order = 19; order > 1; order -= 2) series = fma(series, squared, broadcast(2.0 / order));
  const Vec small = fma(series * squared, s, power * kLogTwoLow);
  return fma(power, broadcast(kLogTwoHigh), (s + s) + small);
}

// ln(1 + x) for x ≥ 0, given 1 / (1 + x), which puts back what the sum rounded away.
FASTFIT_INLINE Vec log_one_plus(Vec x, Vec inverse) {
  const Vec total = 1 + x;
  return fma(x - (total - 1), inverse, log(total));
}

}  // namespace
}  // namespace fastfit
