#include "metrics/ranked_rows.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <random>
#include <type_traits>

#include "metrics/radix_sort.hpp"
#include "runtime/errors.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// Puts two rows in order, without a branch.
static void order(CountedRow& low, CountedRow& high) {
  const std::uint64_t least = low.key < high.key ? low.key : high.key;
  high.key ^= low.key ^ least;
  low.key = least;
}

template <class Row>
static void order(Row& low, Row& high) {
  using Words = std::array<std::uint64_t, 2>;
  const std::uint64_t swap = 0 - static_cast<std::uint64_t>(low.key > high.key);
  const auto a = std::bit_cast<Words>(low);
  const auto b = std::bit_cast<Words>(high);
  const Words change{(a[0] ^ b[0]) & swap, (a[1] ^ b[1]) & swap};
  low = std::bit_cast<Row>(Words{a[0] ^ change[0], a[1] ^ change[1]});
  high = std::bit_cast<Row>(Words{b[0] ^ change[0], b[1] ^ change[1]});
}

namespace {

constexpr Index kBlock = 512;
constexpr Index kMostBuckets = 256;  // A row's bucket is remembered in one byte.
constexpr Index kBucketRows = 4096;  // Aimed at, until kMostBuckets is reached.
constexpr Index kSamplesPerBucket = 32;

// Ranks rise as scores fall.
void read_ranks(const Column& scores, Range rows, std::uint64_t* ranks) {
  if (!kernels().to_keys(scores.from(rows.begin), rows.size(), ranks)) throw NonFinite();
  for (Index i = 0; i < rows.size(); ++i) ranks[i] = ~ranks[i];
}

std::vector<std::uint64_t> choose_splitters(const Column& scores) {
  const auto wanted =
      static_cast<std::size_t>(std::clamp<Index>(scores.size / kBucketRows, 2, kMostBuckets));
  const auto buckets = static_cast<Index>(std::bit_ceil(wanted));
  std::vector<std::uint64_t> splitters{kTopBit};
  if (buckets == 2) return splitters;
  std::vector<std::uint64_t> sample((buckets - 1) * kSamplesPerBucket);
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): results must repeat.
  for (std::uint64_t& rank : sample) {
    const auto row = static_cast<Index>(random() % static_cast<std::uint64_t>(scores.size));
    read_ranks(scores, {row, row + 1}, &rank);
  }
  std::ranges::sort(sample);
  for (Index b = 1; b < buckets - 1; ++b) {
    const std::uint64_t rank = sample[b * kSamplesPerBucket];
    // A score that fills more than a bucket gets one to itself.
    const bool repeated = b > 1 && rank == sample[(b - 1) * kSamplesPerBucket];
    splitters.push_back(rank + (repeated && rank != UINT64_MAX ? 1 : 0));
  }
  std::ranges::sort(splitters);
  return splitters;
}

// Breadth-first order, as Kernels::find_buckets reads it.
std::array<std::uint64_t, kMostBuckets> search_tree(const std::vector<std::uint64_t>& splitters) {
  std::array<std::uint64_t, kMostBuckets> tree{};
  const std::size_t buckets = splitters.size() + 1;
  for (std::size_t node = 1; node < buckets; ++node) {
    const std::size_t level_size = std::bit_floor(node);
    tree[node] = splitters[(2 * (node - level_size) + 1) * (buckets / level_size / 2) - 1];
  }
  return tree;
}

}  // namespace

template <class Row>
RankedRows<Row>::RankedRows(const ScoredLabels& input)
    : splitters_(choose_splitters(input.scores)), score_type_(input.scores.values.type) {
  constexpr bool kWeighted = std::is_same_v<Row, WeightedRow>;
  const Index buckets = std::ssize(splitters_) + 1;
  const auto tree = search_tree(splitters_);
  const Partition chunks = partition_by_cost(input.scores.size, 1, kBlock);
  Buffer<std::uint8_t> bucket_of(round_up(input.scores.size, kBlock));
  std::vector<std::array<Index, kMostBuckets>> places(chunks.count());

  parallel_for(chunks.count(), [&](Index chunk) {
    std::uint64_t ranks[kBlock] = {};
    double scratch[kBlock];
    Index counts[4][kMostBuckets] = {};  // Four sets, so that runs in one bucket do not queue up.
    for_each_block(chunks[chunk], kBlock, [&](Range rows) {
      std::uint8_t* found = &bucket_of[rows.begin];
      read_ranks(input.scores, rows, ranks);
      kernels().find_buckets(ranks, rows.size(), tree.data(), std::bit_width(splitters_.size()),
                             found);
      const double* weights = read_weights(input.weights, rows, scratch);
      for (Index i = 0; i < rows.size(); ++i)
        counts[i & 3][found[i]] += !kWeighted || weights[i] > 0;
    });
    for (Index b = 0; b < buckets; ++b) {
      places[chunk][b] = counts[0][b] + counts[1][b] + counts[2][b] + counts[3][b];
    }
  });

  Index total = 0;
  for (Index b = 0; b < buckets; ++b) {
    starts_.push_back(total);
    for (auto& place : places) total += std::exchange(place[b], total);
  }
  starts_.push_back(total);
  rows_.resize(total);

  std::uint64_t positive = 0;
  const bool no_positive = input.positive_row < 0;
  if (!no_positive) kernels().to_keys(input.labels.from(input.positive_row), 1, &positive);
  parallel_for(chunks.count(), [&](Index chunk) {
    std::uint64_t ranks[kBlock];
    std::uint64_t labels[kBlock];
    double scratch[kBlock];
    Row* next[kMostBuckets];
    for (Index b = 0; b < buckets; ++b) next[b] = rows_.data() + places[chunk][b];
    for_each_block(chunks[chunk], kBlock, [&](Range rows) {
      const std::uint8_t* found = &bucket_of[rows.begin];
      read_ranks(input.scores, rows, ranks);
      kernels().to_keys(input.labels.from(rows.begin), rows.size(), labels);
      const double* weights = read_weights(input.weights, rows, scratch);
      for (Index i = 0; i < rows.size(); ++i) {
        const std::uint64_t key = ranks[i] << 1 | ((labels[i] != positive) | no_positive);
        Row*& place = next[found[i]];
        __builtin_prefetch(place + 16, 1);  // Too many streams for the hardware's.
        if constexpr (kWeighted) {
          if (weights[i] > 0) *place++ = {key, weights[i]};
        } else if constexpr (std::is_same_v<Row, NumberedRow>) {
          *place++ = {key, rows.begin + i};
        } else {
          *place++ = {key};
        }
      }
    });
  });
}

template <class Row>
void RankedRows<Row>::sort(const std::function<void(Index)>& visit) {
  const auto by_key = [](const Row& a, const Row& b) { return a.key < b.key; };
  // Only a tied score or a freak sample makes a bucket this large; it is sorted without scratch.
  const Index most =
      std::min<Index>(4 * std::max(std::ssize(rows_) / bucket_count(), kBucketRows), UINT32_MAX);
  const Index lanes =
      std::ssize(rows_) < 8 * kBucketRows ? 1 : std::min<Index>(thread_count(), bucket_count());
  std::atomic<Index> next{0};
  parallel_for(lanes, [&](Index /*lane*/) {
    RadixSorter<Row> sorter;
    for (Index b = next++; b < bucket_count(); b = next++) {
      const auto rows = std::span(rows_).subspan(starts_[b], starts_[b + 1] - starts_[b]);
      if (std::ssize(rows) <= most) {
        sorter.sort(rows);
      } else if (std::ranges::all_of(rows, [&](const Row& row) { return tied(row, rows[0]); })) {
        // Lomuto's partition, which needs no branch.
        Index positives = 0;
        for (Row& row : rows) {
          std::swap(row, rows[positives]);
          positives += ~rows[positives].key & 1;
        }
      } else {
        std::ranges::sort(rows, by_key);
      }
      visit(b);
      check_interrupt();
    }
  });
}

template class RankedRows<CountedRow>;
template class RankedRows<WeightedRow>;
template class RankedRows<NumberedRow>;

}  // namespace fastfit
