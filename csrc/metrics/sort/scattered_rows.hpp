// A copy of the rows, in which each chunk of the input is grouped by bucket on its own. So the
// input is read from memory once, and the scattered writes stay in cache.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "metrics/sort/bucket_finder.hpp"
#include "metrics/sort/bucket_store.hpp"
#include "metrics/sort/radix_sort.hpp"

namespace fastfit {

template <class Row>
class ScatteredRows final : public BucketStore<Row> {
 public:
  // Moves the splitters, as BucketFinder does.
  ScatteredRows(const ScoredLabels& input, std::vector<std::uint64_t>& splitters)
      : buckets_(std::ssize(splitters) + 1),
        chunks_{input.scores.size, std::max(kLeastChunkRows, kPartRows * buckets_)},
        rows_(input.scores.size),
        starts_(chunks_.count() * (buckets_ + 1)),
        sizes_(buckets_),
        is_sorted_(buckets_) {
    const BucketFinder finder(splitters);
    // Threads that touch one new page together would each clear a page, so they start far apart.
    const Index rounds = std::min<Index>(kRounds, chunks_.count());
    const Index per_round = ceil_div(chunks_.count(), rounds);
    parallel_for(rounds * per_round, [&](Index task) {
      const Index chunk = task % per_round * rounds + task / per_round;
      if (chunk < chunks_.count()) scatter(input, finder, chunk);
    });
    for_each_chunk(partition_by_cost(buckets_, chunks_.count()), [&](Range buckets) {
      for (Index chunk = 0; chunk < chunks_.count(); ++chunk) {
        for (Index b = buckets.begin; b < buckets.end; ++b) sizes_[b] += part(b, chunk).size();
      }
    });
  }

  Index part_count() const override { return chunks_.count(); }
  Index size(Index b) const override { return sizes_[b]; }
  bool must_sort() const override { return true; }

  void read(Index b, Range parts, const BucketStore<Row>::UseRows& use) const override {
    for_each_part(b, parts,
                  [&](Range rows) { use(std::span(rows_).subspan(rows.begin, rows.size())); });
  }

  std::span<const Row> sorted(Index b, Row* room, bool keep) override {
    const Range all{0, chunks_.count()};
    Row* next = room;
    for_each_part(b, all, [&](Range rows) {
      next = std::copy_n(rows_.data() + rows.begin, rows.size(), next);
    });
    const std::span<Row> gathered(room, next);
    if (is_sorted_[b]) return gathered;
    radix_sort(gathered, next);
    if (!keep) return gathered;
    for_each_part(b, all, [&](Range rows) {
      std::copy_n(room, rows.size(), rows_.data() + rows.begin);
      room += rows.size();
    });
    is_sorted_[b] = 1;
    return gathered;
  }

 private:
  static constexpr Index kPartRows = 64;  // On average; shorter parts are slow to gather.
  static constexpr Index kLeastChunkRows = 1 << 14;
  static constexpr Index kRounds = 4;
  static constexpr Index kLineRows = 64 / sizeof(Row);

  Range part(Index b, Index chunk) const {
    const std::uint32_t* start = &starts_[chunk * (buckets_ + 1) + b];
    return {chunks_[chunk].begin + start[0], chunks_[chunk].begin + start[1]};
  }

  template <class Visit>
  void for_each_part(Index b, Range parts, const Visit& visit) const {
    constexpr Index kAhead = 4;
    for (Index chunk = parts.begin; chunk < parts.end; ++chunk) {
      const Range later = chunk + kAhead < parts.end ? part(b, chunk + kAhead) : Range{};
      for (Index i = later.begin; i < std::min(later.end, later.begin + 2 * kPartRows);
           i += kLineRows)
        __builtin_prefetch(rows_.data() + i);
      visit(part(b, chunk));
    }
  }

  void scatter(const ScoredLabels& input, const BucketFinder& finder, Index chunk) {
    const Range all = chunks_[chunk];
    Row* const out = rows_.data() + all.begin;
    Buffer<std::uint16_t> bucket_of(all.size());
    std::vector<std::uint32_t> places(buckets_ + 1);  // The last bucket takes rows of zero weight.
    std::uint32_t* const next = places.data();
    for_each_block(all, kScoreBlock, [&](Range rows) {
      std::uint64_t ranks[kScoreBlock];
      double scratch[kScoreBlock];
      std::uint16_t* found = &bucket_of[rows.begin - all.begin];
      read_ranks(input.scores, rows, ranks);
      finder.find(ranks, rows.size(), found);
      if (const double* weights = read_weights(input.weights, rows, scratch)) {
        const auto unused = static_cast<std::uint16_t>(buckets_);
        for (Index i = 0; i < rows.size(); ++i)
          found[i] = std::max<std::uint16_t>(found[i], unused * (weights[i] == 0));
      }
      // A prefetch from a page that was never written only walks the page tables, and is slow.
      rows_[rows.begin] = Row{};
      for (Index first = 0; first < rows.size(); first += kLineRows) {
        __builtin_prefetch(rows_.data() + rows.begin + first, 1, 2);
        for (Index i = first; i < std::min(first + kLineRows, rows.size()); ++i) ++next[found[i]];
      }
    });
    std::uint32_t start = 0;
    for (std::uint32_t& place : places) start += std::exchange(place, start);
    std::ranges::copy(places, &starts_[chunk * (buckets_ + 1)]);
    const RowReader<Row> reader(input);
    for_each_block(all, kScoreBlock, [&](Range rows) {
      const std::uint16_t* found = &bucket_of[rows.begin - all.begin];
      std::uint32_t targets[kScoreBlock];  // Finding these first saves a tenth on Zen 1.
      for (Index i = 0; i < rows.size(); ++i) targets[i] = next[found[i]]++;
      reader.read(rows, [&](Index i, std::uint64_t /*rank*/, Row row) { out[targets[i]] = row; });
    });
  }

  Index buckets_;
  Partition chunks_;
  Buffer<Row> rows_;
  Buffer<std::uint32_t> starts_;  // Of each chunk's parts, from the chunk's first row.
  std::vector<Index> sizes_;
  std::vector<char> is_sorted_;
};

}  // namespace fastfit
