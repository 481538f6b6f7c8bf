// Searches over order-preserving integer keys.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

inline Index count_equal(const std::uint64_t* keys, Index count, std::uint64_t key) {
  Index equal = 0;
  for (Index i = 0; i < count; ++i) equal += keys[i] == key;
  return equal;
}

#ifdef __AVX512F__
// table[node % kSize] in each lane. Permutes and blends beat a gather even for 128 entries.
template <int kSize>
FASTFIT_INLINE __m512i look_up(const std::uint64_t* table, __m512i node) {
  if constexpr (kSize == 16) {
    return _mm512_permutex2var_epi64(_mm512_loadu_si512(table), node,
                                     _mm512_loadu_si512(table + 8));
  } else {
    return _mm512_mask_blend_epi64(_mm512_test_epi64_mask(node, _mm512_set1_epi64(kSize / 2)),
                                   look_up<kSize / 2>(table, node),
                                   look_up<kSize / 2>(table + kSize / 2, node));
  }
}

template <int kLevel = 0>
FASTFIT_INLINE void descend(const std::uint64_t* tree, int depth, const __m512i (&key)[4],
                            __m512i (&node)[4]) {
  if (kLevel == depth) return;
  FASTFIT_UNROLL
  for (int v = 0; v < 4; ++v) {
    const __m512i splitter =
        look_up < kLevel<4 ? 16 : 1 << kLevel>(tree + (kLevel < 4 ? 0 : 1 << kLevel), node[v]);
    const __m512i left = _mm512_add_epi64(node[v], node[v]);
    node[v] = _mm512_mask_add_epi64(left, _mm512_cmpge_epu64_mask(key[v], splitter), left,
                                    _mm512_set1_epi64(1));
  }
  if constexpr (kLevel < 7) descend<kLevel + 1>(tree, depth, key, node);
}

inline void find_buckets(const std::uint64_t* keys, Index count, const std::uint64_t* tree,
                         int depth, std::uint8_t* buckets) {
  for (Index first = 0; first < count; first += 32) {
    __m512i key[4];
    __m512i node[4];
    FASTFIT_UNROLL
    for (Index v = 0; v < 4; ++v) {
      key[v] = _mm512_loadu_si512(keys + first + 8 * v);
      node[v] = _mm512_set1_epi64(1);
    }
    descend(tree, depth, key, node);
    FASTFIT_UNROLL
    for (Index v = 0; v < 4; ++v) {
      _mm512_mask_cvtepi64_storeu_epi8(buckets + first + 8 * v, 0xFF,
                                       _mm512_sub_epi64(node[v], _mm512_set1_epi64(1 << depth)));
    }
  }
}
#else
// Eight searches at once, so that their loads overlap; none of them branches.
inline void find_buckets(const std::uint64_t* keys, Index count, const std::uint64_t* tree,
                         int depth, std::uint8_t* buckets) {
  for (Index first = 0; first < count; first += 8) {
    std::uint64_t node[8] = {1, 1, 1, 1, 1, 1, 1, 1};
    for (int level = 0; level < depth; ++level) {
      FASTFIT_UNROLL
      for (int i = 0; i < 8; ++i) {
        node[i] = 2 * node[i] + (tree[node[i]] <= keys[first + i]);
        asm("" : "+r"(node[i]));  // Emulated gathers are slower than scalar loads.
      }
    }
    FASTFIT_UNROLL
    for (int i = 0; i < 8; ++i)
      buckets[first + i] = static_cast<std::uint8_t>(node[i] - (1U << depth));
  }
}
#endif

}  // namespace
}  // namespace fastfit
