// Input that is in order of score already. A bucket is a run of its rows, and nothing is copied.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "metrics/sort/bucket_store.hpp"

namespace fastfit {

// Whether no score is below the one before it, or with `rising` false, above it.
inline bool is_in_order(const Column& scores, bool rising) {
  std::atomic<bool> holds{true};
  for_each_chunk(partition_by_cost(scores.size - 1, 1, kScoreBlock), [&](Range chunk) {
    std::uint64_t ranks[kScoreBlock + 1];
    for_each_block(chunk, kScoreBlock, [&](Range steps) {
      if (!holds) return;
      read_ranks(scores, {steps.begin, steps.end + 1}, ranks);
      if (kernels().any_below(ranks + !rising, ranks + rising, steps.size())) holds = false;
    });
  });
  return holds;
}

template <class Row>
class OrderedRows final : public BucketStore<Row> {
 public:
  OrderedRows(const ScoredLabels& input, const std::vector<std::uint64_t>& splitters, bool rising)
      : reader_(input),
        chunks_(partition_by_cost(input.scores.size, 1)),
        rising_(rising),
        depths_(splitters.size() + 2) {
    constexpr Index kSearchCost = 2048;  // A dozen of its steps miss the cache.
    const Index size = input.scores.size;
    depths_.back() = size;
    for_each_chunk(partition_by_cost(std::ssize(splitters), kSearchCost), [&](Range chunk) {
      for (Index k = chunk.begin; k < chunk.end; ++k) {
        Range open{0, size};
        while (open.size() > 0) {
          const Index middle = open.begin + open.size() / 2;
          const bool before =
              rank_at(input.scores, rising ? size - 1 - middle : middle) < splitters[k];
          open = before ? Range{middle + 1, open.end} : Range{open.begin, middle};
        }
        depths_[k + 1] = open.begin;
      }
    });
  }

  Index part_count() const override { return chunks_.count(); }
  Index size(Index b) const override { return rows_of(b).size(); }
  bool must_sort() const override { return false; }

  void read(Index b, Range parts, const BucketStore<Row>::UseRows& use) const override {
    const Range shared{std::max(rows_of(b).begin, chunks_[parts.begin].begin),
                       std::min(rows_of(b).end, chunks_[parts.end - 1].end)};
    Row block[kScoreBlock];
    for_each_block(shared, kScoreBlock, [&](Range rows) { use({block, copy<1>(rows, block)}); });
  }

  std::span<const Row> sorted(Index b, Row* room, bool /*keep*/) override {
    if (size(b) == 0) return {};
    Index count = 0;
    for_each_block(rows_of(b), kScoreBlock, [&](Range rows) {
      count += rising_ ? copy<-1>(rows, room + size(b) - 1 - count) : copy<1>(rows, room + count);
    });
    return {rising_ ? room + size(b) - count : room, static_cast<std::size_t>(count)};
  }

 private:
  Range rows_of(Index b) const {
    return rising_ ? Range{chunks_.size - depths_[b + 1], chunks_.size - depths_[b]}
                   : Range{depths_[b], depths_[b + 1]};
  }

  // Writes a block's rows that have weight, kStep apart, and returns their number.
  template <int kStep>
  std::size_t copy(Range rows, Row* to) const {
    Index count = 0;
    reader_.read(rows, [&](Index /*i*/, std::uint64_t /*rank*/, Row row) {
      to[kStep * count] = row;
      count += row.mass() > 0;
    });
    return count;
  }

  RowReader<Row> reader_;
  Partition chunks_;
  bool rising_;
  std::vector<Index> depths_;  // How many rows outscore each bucket.
};

}  // namespace fastfit
