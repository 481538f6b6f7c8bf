// Requests for memory that a later block will read.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

// Requests one cache line a call, so that memory is read while the arithmetic units are busy.
FASTFIT_INLINE void advance(Prefetcher& prefetcher) {
  if (prefetcher.at < prefetcher.end) {
    __builtin_prefetch(prefetcher.at, 0, 2);
    prefetcher.at += 64;
  } else if (prefetcher.span != prefetcher.last) {
    prefetcher.at = prefetcher.span->begin;
    prefetcher.end = prefetcher.span->end;
    ++prefetcher.span;
  }
}

// Rows read side by side defeat the hardware prefetcher. This one runs two blocks ahead, into the
// second-level cache, which allows twice the requests in flight that the first does.
template <class T>
struct RowPrefetcher {
  const char* base;
  Index stride;
  int halved;
  bool apart;  // Most of the memory between the rows is other data.

  FASTFIT_INLINE explicit RowPrefetcher(const RowBlock& block)
      : base(block.first.data),
        stride(block.first.stride),
        halved(block.ahead != Ahead::whole),
        apart(stride < 0 || stride > 2 * block.cols * static_cast<Index>(sizeof(T))) {
    base +=
        2 * block.rows * stride + (block.ahead == Ahead::second_half ? block.rows * stride / 2 : 0);
    if (apart) base = block.first.data + 2 * kStrip * stride;
  }

  // For one vector of each of kRows rows.
  template <int kRows>
  FASTFIT_INLINE void request(Index row, Index col) const {
    if (apart) {
      FASTFIT_UNROLL
      for (Index r = 0; r < kRows; ++r)
        __builtin_prefetch(base + (row + r) * stride + col * sizeof(T), 0, 2);
      return;
    }
    constexpr Index kBytes = kRows * kLanes * sizeof(T);
    const char* at =
        base + ((row * stride + col * kRows * static_cast<Index>(sizeof(T))) >> halved);
    FASTFIT_UNROLL
    for (Index i = 0; i < kBytes; i += 64) {
      if (2 * i < kBytes || !halved) __builtin_prefetch(at + i, 0, 2);
    }
  }
};

}  // namespace
}  // namespace fastfit
