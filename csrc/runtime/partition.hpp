// Splits rows into chunks (one task each) and blocks (one cache load each). The split depends on
// the data's shape alone and partial results join in a fixed tree, so any thread count gives
// the same bits.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/index.hpp"
#include "runtime/task_log.hpp"
#include "runtime/thread_pool.hpp"

namespace fastfit {

struct Partition {
  Index size;
  Index chunk_size;

  Index count() const { return std::max<Index>(1, ceil_div(size, chunk_size)); }
  Range operator[](Index chunk) const {
    return {chunk * chunk_size, std::min(size, (chunk + 1) * chunk_size)};
  }
};

// Chunks of whole blocks, for items that cost `cost` values read each. A chunk of 2¹⁷ values takes
// about as long as waking a worker, so smaller jobs stay serial; beyond 256 chunks they grow
// instead.
inline Partition partition_by_cost(Index size, Index cost, Index block_size = 1) {
  const Index least = std::max(ceil_div(Index{1} << 17, std::max<Index>(cost, 1)), size / 256);
  return {size, round_up(least, block_size)};
}

template <class Visit>
void for_each_block(Range range, Index block_size, const Visit& visit) {
  for (Index begin = range.begin; begin < range.end; begin += block_size) {
    visit(Range{begin, std::min(range.end, begin + block_size)});
  }
}

template <class Visit>
void for_each_chunk(const Partition& chunks, const Visit& visit) {
  parallel_for(chunks.count(), [&](Index chunk) { visit(chunks[chunk]); });
}

// Joins the results of compute(chunk) by merge(earlier, later): neighbours, then neighbouring
// pairs, and so on. The thread that finishes the second of two merges them, so merges run side by
// side. Chunks begin in order, so at most log₂(chunks) parts wait for each thread.
template <class Compute, class Merge>
auto reduce_chunks(const Partition& chunks, const Compute& compute, const Merge& merge) {
  using Part = decltype(compute(Range{}));
  const Index count = chunks.count();
  if (count == 1) return compute(chunks[0]);
  std::vector<std::optional<Part>> parts(count);     // By their first chunk.
  std::vector<std::atomic<bool>> half_ready(count);  // By the later part's.
  parallel_for(count, [&](Index chunk) {
    parts[chunk].emplace(compute(chunks[chunk]));
    for (Index size = 1; size < count; size *= 2) {
      const Index earlier = chunk - chunk % (2 * size);
      const Index later = earlier + size;
      if (later >= count) continue;
      if (!half_ready[later].exchange(true)) return;
      const LoggedScope logged(Mark::merge, later);
      merge(*parts[earlier], *parts[later]);  // NOLINT(bugprone-unchecked-optional-access)
      parts[later].reset();
    }
  });
  return Part(std::move(*parts[0]));  // NOLINT(bugprone-unchecked-optional-access)
}

// The same for an accumulator: a type with merge(const Part&).
template <class Compute>
auto reduce_chunks(const Partition& chunks, const Compute& compute) {
  return reduce_chunks(chunks, compute, [](auto& total, const auto& part) { total.merge(part); });
}

}  // namespace fastfit
