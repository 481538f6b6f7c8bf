// The vector type of the instruction set being compiled, on GCC and Clang's vector extensions.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "simd/kernels.hpp"

#define FASTFIT_INLINE inline __attribute__((always_inline))
// Loops over registers must unroll, or their arrays live in memory.
#define FASTFIT_UNROLL _Pragma("GCC unroll 32")

namespace fastfit {
namespace {

#ifdef __AVX512F__
constexpr InstructionSet kInstructionSet = InstructionSet::avx512;
constexpr Index kLanes = 8;
#elif defined(__AVX2__)
constexpr InstructionSet kInstructionSet = InstructionSet::avx2;
constexpr Index kLanes = 4;
#else
constexpr InstructionSet kInstructionSet = InstructionSet::baseline;
constexpr Index kLanes = 2;
#endif

using Vec = double __attribute__((vector_size(8 * kLanes)));
using Floats = float __attribute__((vector_size(4 * kLanes)));
using Mask = decltype(Vec{} < Vec{});

FASTFIT_INLINE Index smaller(Index a, Index b) {
  return a < b ? a : b;
}

FASTFIT_INLINE Vec broadcast(double value) {
  return value - Vec{};
}

template <class T>
FASTFIT_INLINE T load_as(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

FASTFIT_INLINE Vec load(const double* from) {
  return load_as<Vec>(from);
}

FASTFIT_INLINE Vec load(const float* from) {
#ifdef __AVX512F__
  return _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(from));
#elif defined(__AVX2__)
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
#else
  return __builtin_convertvector(load_as<Floats>(from), Vec);
#endif
}

FASTFIT_INLINE void store(double* to, Vec value) {
  __builtin_memcpy(to, &value, sizeof value);
}

// Lanes [0, count).
FASTFIT_INLINE Mask first_lanes(Index count) {
  static constexpr std::int64_t kWindow[16] = {-1, -1, -1, -1, -1, -1, -1, -1};
  return load_as<Mask>(kWindow + 8 - count);
}

// Reads only `count` values, at most kLanes; the other lanes are zero.
template <class T>
FASTFIT_INLINE Vec load_first(const T* from, Index count) {
#ifdef __AVX512F__
  const auto mask = static_cast<__mmask8>((1U << count) - 1);
  if constexpr (sizeof(T) == 8) {
    return _mm512_maskz_loadu_pd(mask, from);
  } else {
    return _mm512_maskz_cvtps_pd(mask, _mm256_maskz_loadu_ps(mask, from));
  }
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 8) {
    return _mm256_maskload_pd(from, reinterpret_cast<__m256i>(first_lanes(count)));
  } else {
    const __m128i lanes = _mm_setr_epi32(0, 1, 2, 3);
    return _mm256_cvtps_pd(
        _mm_maskload_ps(from, _mm_cmpgt_epi32(_mm_set1_epi32(static_cast<int>(count)), lanes)));
  }
#else
  return Vec{count > 0 ? load_as<T>(from) : 0.0, count > 1 ? load_as<T>(from + 1) : 0.0};
#endif
}

template <class T>
FASTFIT_INLINE const T* row_start(const RowBlock& block, Index row) {
  return reinterpret_cast<const T*>(block.first.data + row * block.first.stride);
}

// A position in an array, and how much of a vector is left there. Whole steps cost no masking.
template <bool kWhole>
struct Step {
  Index at;
  Index count;

  template <class T>
  FASTFIT_INLINE Vec load(const T* array) const {
    return kWhole ? fastfit::load(array + at) : load_first(array + at, count);
  }
  FASTFIT_INLINE void store(double* array, Vec value) const {
    if constexpr (kWhole) {
      fastfit::store(array + at, value);
    } else {
#ifdef __AVX512F__
      _mm512_mask_storeu_pd(array + at, static_cast<__mmask8>((1U << count) - 1), value);
#else
      for (Index lane = 0; lane < count; ++lane) array[at + lane] = value[lane];
#endif
    }
  }
  FASTFIT_INLINE Vec zero_rest(Vec value) const {
    return kWhole ? value : (first_lanes(count) ? value : Vec{});
  }
};

// Calls visit(step) over [0, count), so that a kernel's body is written once for its tail too.
template <class Visit>
FASTFIT_INLINE void for_each_vector(Index count, const Visit& visit) {
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) visit(Step<true>{at, kLanes});
  if (at < count) visit(Step<false>{at, count - at});
}

template <int>
struct Width {};

// Calls visit(width, first) over [0, count) in groups of kMost and then one smaller group, with the
// width as a compile-time constant.
template <int kMost, class Visit>
FASTFIT_INLINE void for_each_group(Index count, const Visit& visit, Index first = 0) {
  for (; first + kMost <= count; first += kMost) visit(Width<kMost>{}, first);
  if constexpr (kMost > 1) for_each_group<kMost - 1>(count, visit, first);
}

// a·b + c, in one rounding where the hardware can.
FASTFIT_INLINE Vec fma(Vec a, Vec b, Vec c) {
#ifdef __AVX512F__
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

FASTFIT_INLINE Vec abs(Vec value) {
  return reinterpret_cast<Vec>(reinterpret_cast<Mask>(value) & INT64_MAX);
}

FASTFIT_INLINE Vec max(Vec a, Vec b) {
  return a > b ? a : b;
}

// Lanes of a and b in alternate runs of kRun: their even runs, or their odd ones.
template <int kRun, bool kOdd, int... kLane>
FASTFIT_INLINE Vec interleave(Vec a, Vec b, std::integer_sequence<int, kLane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b,
                                 (kLane + (kLane & kRun ? kLanes - kRun : 0) + kOdd * kRun)...);
#else
  return __builtin_shuffle(a, b,
                           Mask{(kLane + (kLane & kRun ? kLanes - kRun : 0) + kOdd * kRun)...});
#endif
}

template <int kRun, bool kOdd>
FASTFIT_INLINE Vec interleave(Vec a, Vec b) {
  return interleave<kRun, kOdd>(a, b, std::make_integer_sequence<int, kLanes>{});
}

template <int kRun = 1>
FASTFIT_INLINE void transpose(Vec (&square)[kLanes]) {
  FASTFIT_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    if (i & kRun) continue;
    const Vec even = interleave<kRun, false>(square[i], square[i | kRun]);
    square[i | kRun] = interleave<kRun, true>(square[i], square[i | kRun]);
    square[i] = even;
  }
  if constexpr (2 * kRun < kLanes) transpose<2 * kRun>(square);
}

// Lane i of the result is the sum of square[i]'s lanes. Overwrites the square.
template <int kRun = 1>
FASTFIT_INLINE Vec sum_each(Vec (&square)[kLanes]) {
  FASTFIT_UNROLL
  for (int i = 0; i < kLanes; i += 2 * kRun) {
    square[i] = interleave<kRun, false>(square[i], square[i + kRun]) +
                interleave<kRun, true>(square[i], square[i + kRun]);
  }
  if constexpr (2 * kRun < kLanes) return sum_each<2 * kRun>(square);
  return square[0];
}

template <int kRun = kLanes / 2>
FASTFIT_INLINE double sum(Vec value) {
  value += interleave<kRun, true>(value, value);
  if constexpr (kRun > 1) return sum<kRun / 2>(value);
  return value[0];
}

// Σ term(step) over [0, count), where term(step, total) adds to total. Four chains hide its
// latency.
template <class Term>
FASTFIT_INLINE double sum_terms(Index count, const Term& term) {
  Vec totals[4] = {};
  Index at = 0;
  for (; at + 4 * kLanes <= count; at += 4 * kLanes) {
    FASTFIT_UNROLL
    for (int i = 0; i < 4; ++i) totals[i] = term(Step<true>{at + i * kLanes, kLanes}, totals[i]);
  }
  for (; at + kLanes <= count; at += kLanes) totals[0] = term(Step<true>{at, kLanes}, totals[0]);
  if (at < count) totals[1] = term(Step<false>{at, count - at}, totals[1]);
  return sum((totals[0] + totals[1]) + (totals[2] + totals[3]));
}

}  // namespace
}  // namespace fastfit
