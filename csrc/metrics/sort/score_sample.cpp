#include "metrics/sort/score_sample.hpp"

#include <algorithm>
#include <random>

#include "metrics/sort/radix_sort.hpp"
#include "metrics/sort/score_keys.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kLeastSampledRows = 1 << 14;
constexpr Index kSamplesPerBucket = 16;

struct Draw {
  std::uint64_t key;  // The rank.
};

// Scattering is quickest with few buckets, and sorting with small ones.
Index choose_bucket_count(Index rows) {
  constexpr Index kSmall = 2048;
  constexpr Index kLarge = 1 << 15;  // With its spare room, this fills the second-level cache.
  return std::clamp<Index>(rows / kLarge, std::min<Index>(rows / kSmall, 1024), 4096);
}

// A row at random from each of `count` equal runs.
Buffer<Draw> draw_ranks(const Column& scores, Index count) {
  constexpr Index kDrawCost = 64;  // It misses every cache.
  constexpr Index kBatch = 32;
  Buffer<Draw> draws(count);
  const Index run = scores.size / count;
  const Index longer_runs = scores.size % count;
  for_each_chunk(partition_by_cost(count, kDrawCost), [&](Range chunk) {
    std::minstd_rand random(chunk.begin + 1);
    for_each_block(chunk, kBatch, [&](Range batch) {
      Index rows[kBatch];
      for (Index k = batch.begin; k < batch.end; ++k) {
        const Index row = k * run + std::min(k, longer_runs) + static_cast<Index>(random()) % run;
        __builtin_prefetch(scores.from(row).data);
        rows[k - batch.begin] = row;
      }
      for (Index k = batch.begin; k < batch.end; ++k)
        draws[k].key = rank_at(scores, rows[k - batch.begin]);
    });
  });
  return draws;
}

// Chao's estimate, from the scores that were drawn once and twice. Without a few of the latter,
// those drawn once may stand for scores that never repeat.
Index estimate_distinct(std::span<const Draw> sorted, Index rows) {
  constexpr Index kFewPairs = 4;
  Index seen = 0;
  Index once = 0;
  Index twice = 0;
  for (std::size_t begin = 0, end = 0; begin < sorted.size(); begin = end) {
    while (end < sorted.size() && sorted[end].key == sorted[begin].key) ++end;
    ++seen;
    once += end - begin == 1;
    twice += end - begin == 2;
  }
  if (twice < kFewPairs) return seen + (once < kFewPairs ? 0 : once * (rows / std::ssize(sorted)));
  return std::min(seen + once * once / (2 * twice), rows);
}

std::vector<std::uint64_t> choose_splitters(std::span<const Draw> sorted) {
  std::vector<std::uint64_t> splitters;
  const auto add = [&](std::uint64_t rank) {
    if (rank > (splitters.empty() ? 0 : splitters.back())) splitters.push_back(rank);
  };
  for (std::size_t k = kSamplesPerBucket; k < sorted.size(); k += kSamplesPerBucket) {
    const std::uint64_t rank = sorted[k].key;
    add(rank);
    if (rank == sorted[k - kSamplesPerBucket].key) add(rank + 1);
  }
  const auto place = std::ranges::lower_bound(splitters, kTopBit);
  if (place == splitters.end() || *place != kTopBit) splitters.insert(place, kTopBit);
  return splitters;
}

}  // namespace

ScoreSample sample_scores(const Column& scores) {
  if (scores.size < kLeastSampledRows) return {{kTopBit}, scores.size};
  Buffer<Draw> draws = draw_ranks(scores, choose_bucket_count(scores.size) * kSamplesPerBucket);
  const bool rises = std::ranges::is_sorted(draws, std::greater(), &Draw::key);
  const bool falls = std::ranges::is_sorted(draws, {}, &Draw::key);
  Buffer<Draw> spare(draws.size());
  radix_sort(std::span(draws), spare.data());
  return {choose_splitters(draws), estimate_distinct(draws, scores.size), rises, falls};
}

}  // namespace fastfit
