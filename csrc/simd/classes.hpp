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

inline Index weigh_pair(const std::uint64_t* a, const std::uint64_t* b, std::uint64_t key_a,
                        std::uint64_t key_b, const double* weights, Index count, double* weight) {
  const auto matches = [=](Index i) { return ((a[i] ^ key_a) | (b[i] ^ key_b)) == 0; };
  Index rows = 0;
  for (Index i = 0; i < count; ++i) rows += matches(i);
  *weight = static_cast<double>(rows);
  if (weights == nullptr) return rows;
  Vec total = {};
  Index at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    const Mask differs = (load_as<Mask>(a + at) ^ static_cast<std::int64_t>(key_a)) |
                         (load_as<Mask>(b + at) ^ static_cast<std::int64_t>(key_b));
    total += differs == 0 ? load(weights + at) : Vec{};
  }
  *weight = sum(total);
  for (; at < count; ++at) *weight += matches(at) ? weights[at] : 0;
  return rows;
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

inline void compare_with_own(const double* scores, const double* codes, Index count, double code,
                             const double* own, double* best_other, double* outranking) {
  for_each_vector(count, [=](auto step) {
    const Vec score = step.load(scores);
    const Vec best = step.load(best_other);
    const Mask outranks =
        (score > step.load(own)) | ((score == step.load(own)) & (code > step.load(codes)));
    step.store(best_other, step.load(codes) == code ? best : max(score, best));
    step.store(outranking, step.load(outranking) + (outranks ? broadcast(1) : Vec{}));
  });
}

inline bool count_indicators(const double* truth, const double* predicted, const double* weights,
                             Index count, double* sums, VectorSet<double> of_rows) {
  Vec totals[4] = {};
  Vec strays = {};
  for_each_vector(count, [&](auto step) {
    const Vec t = step.load(truth);
    const Vec p = step.load(predicted);
    const Vec cells[4] = {t * p, (1 - t) * p, t * (1 - p), (1 - t) * (1 - p)};
    strays += abs(t * (1 - t)) + abs(p * (1 - p));
    FASTFIT_UNROLL
    for (int k = 0; k < 4; ++k) {
      totals[k] = fma(load_weights(step, weights), cells[k], totals[k]);
      if (k == 3) break;
      double* row_sums = of_rows.data + k * of_rows.stride;
      step.store(row_sums, step.load(row_sums) + cells[k]);
    }
  });
  for (int k = 0; k < 4; ++k) sums[k] += sum(totals[k]);
  return sum(strays) == 0;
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
