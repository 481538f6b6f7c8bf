// Loops over class codes and their probabilities.
#pragma once

#include "simd/math.hpp"
#include "simd/sums.hpp"

namespace fastfit {
namespace {

inline void mark_equal(const std::uint64_t* keys, Index count, std::uint64_t key, std::int32_t code,
                       std::int32_t* codes) {
  for (Index i = 0; i < count; ++i) codes[i] |= keys[i] == key ? code : 0;
}

inline void sum_agreement(const std::int32_t* a, const std::int32_t* b, const double* weights,
                          Index count, double* sums) {
  if (weights == nullptr) {
    std::int32_t equal = 0;
    for (Index i = 0; i < count; ++i) equal += a[i] == b[i];
    sums[0] = equal;
    sums[1] = static_cast<double>(count - equal);
    return;
  }
  Vec totals[2] = {};
  for_each_vector(count, [&](auto step) {
    Vec differences = {};
    for (Index lane = 0; lane < step.count; ++lane)
      differences[lane] = a[step.at + lane] - b[step.at + lane];
    totals[0] += differences == 0 ? step.load(weights) : Vec{};
    totals[1] += differences == 0 ? Vec{} : step.load(weights);
  });
  for (int i = 0; i < 2; ++i) sums[i] = sum(totals[i]);
}

inline bool all_within(const double* values, Index count, double low, double high) {
  const double outside = sum_terms(count, [=](auto step, Vec total) {
    const Vec value = step.load(values);
    return total + step.zero_rest(((value >= low) & (value <= high)) ? Vec{} : broadcast(1));
  });
  return outside == 0;
}

// Selections by arithmetic, which the compiler vectorises; both are exact.
inline void pick_probabilities(const double* __restrict p, const std::int32_t* __restrict codes,
                               Index count, std::int32_t code, double* __restrict own) {
  if (code < 0) {
    for (Index i = 0; i < count; ++i) own[i] = (1 - codes[i]) + (2 * codes[i] - 1) * p[i];
  } else {
    for (Index i = 0; i < count; ++i) {
      const auto chosen = static_cast<double>(static_cast<std::int32_t>(codes[i] == code));
      own[i] = chosen * p[i] + (1 - chosen) * own[i];
    }
  }
}

inline double sum_log_losses(const double* probability, const double* weights, Index count,
                             double clip) {
  return 0 - sum_terms(count, [=](auto step, Vec total) {
           const Vec clipped =
               -max(-max(step.load(probability), broadcast(clip)), broadcast(clip - 1));
           return fma(load_weights(step, weights), log(clipped), total);
         });
}

}  // namespace
}  // namespace fastfit
