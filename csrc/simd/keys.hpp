// Loops over order-preserving integer keys, which the compiler vectorises.
#pragma once

#include "simd/convert.hpp"

namespace fastfit {
namespace {

inline Index count_equal(const std::uint64_t* keys, Index count, std::uint64_t key) {
  Index equal = 0;
  for (Index i = 0; i < count; ++i) equal += keys[i] == key;
  return equal;
}

inline bool to_ranks(Values values, Index count, std::uint64_t* out) {
  return for_each_key(values, count, [out](Index i, std::uint64_t key) { out[i] = ~key; });
}

inline void join_classes(const std::uint64_t* ranks, Values labels, Index count,
                         const std::uint64_t* positive, std::uint64_t* out) {
  if (positive == nullptr) {
    for (Index i = 0; i < count; ++i) out[i] = ranks[i] << 1 | 1;
    return;
  }
  for_each_key(labels, count, [ranks, out, wanted = *positive](Index i, std::uint64_t label) {
    out[i] = ranks[i] << 1 | (label != wanted);
  });
}

inline bool any_below(const std::uint64_t* a, const std::uint64_t* b, Index count) {
  Index below = 0;
  for (Index i = 0; i < count; ++i) below += a[i] < b[i];
  return below > 0;
}

inline ClassPlaces place_classes(const std::uint64_t* keys, Index count) {
  std::uint64_t negatives = keys[0] & 1;
  std::uint64_t places = 0;
  std::uint64_t mixed = 0;
  for (std::uint64_t i = 1; i < static_cast<std::uint64_t>(count); ++i) {
    negatives += keys[i] & 1;
    places += i & (0 - (keys[i] & 1));
    mixed += (keys[i] ^ keys[i - 1]) == 1;
  }
  return {negatives, places, mixed > 0};
}

}  // namespace
}  // namespace fastfit
