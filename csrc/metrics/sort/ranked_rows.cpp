#include "metrics/sort/ranked_rows.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "metrics/sort/ordered_rows.hpp"
#include "metrics/sort/scattered_rows.hpp"
#include "metrics/sort/score_tally.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

template <class Row>
constexpr bool kCanTally = !std::is_same_v<Row, NumberedRow>;

// A new score costs a tally as much as ten rows cost the sort. So one is tried where a score has
// about kRowsPerScore rows, and given up under kLeastRowsPerScore.
constexpr Index kRowsPerScore = 32;
constexpr Index kLeastRowsPerScore = 12;

}  // namespace

template <class Row>
RankedRows<Row>::RankedRows(const ScoredLabels& input, Visits visits)
    : size_(input.scores.size), visits_(visits), sample_(sample_scores(input.scores)) {
  if (kCanTally<Row> && tally_input(input)) return;
  if ((sample_.rises || sample_.falls) && is_in_order(input.scores, sample_.rises)) {
    store_ = std::make_unique<OrderedRows<Row>>(input, sample_.splitters, sample_.rises);
  } else {
    store_ = std::make_unique<ScatteredRows<Row>>(input, sample_.splitters);
  }
  totals_.resize(sample_.splitters.size() + 1);
  if (kCanTally<Row>) tally_large_buckets();
}

template <class Row>
RankedRows<Row>::RankedRows(std::vector<ScoreTotal> totals)
    : size_(std::ssize(totals)), visits_(Visits::several), sample_{{}, size_} {
  totals_.push_back(std::move(totals));
}

// Every chunk has a table of all the scores, so this is for those that fit the cache.
template <class Row>
bool RankedRows<Row>::tally_input(const ScoredLabels& input) {
  constexpr Index kMostScores = 1 << 14;
  if (sample_.distinct > std::min(kMostScores, size_ / kRowsPerScore)) return false;
  const Partition chunks =
      partition_by_cost(size_, 1, round_up(kRowsPerScore * sample_.distinct, kScoreBlock));
  const Index most = std::min(chunks[0].size() / kLeastRowsPerScore, 4 * kMostScores);
  const RowReader<Row> reader(input);
  std::atomic<bool> failed{false};
  auto all = reduce_chunks(chunks, [&](Range chunk) {
    ScoreTally<typename Row::Mass> tally(sample_.distinct, most);
    for_each_block(chunk, kScoreBlock, [&](Range rows) {
      if (failed) return tally.fail();
      reader.read(rows, [&](Index /*i*/, std::uint64_t rank, Row row) {
        tally.add(rank, row.key & 1, row.mass());
      });
      if (tally.failed()) failed = true;
    });
    return tally;
  });
  if (all.failed()) return false;
  totals_.push_back(all.finish());
  return true;
}

// Empty if the bucket has too many scores.
template <class Row>
std::vector<ScoreTotal> RankedRows<Row>::tally_bucket(Index b, const Partition& parts) const {
  const Index most = std::min(store_->size(b), size_ / bucket_count()) / kLeastRowsPerScore;
  const std::uint64_t top = top_bit(b);
  auto all = reduce_chunks(parts, [&](Range some) {
    ScoreTally<typename Row::Mass> tally(std::min(2 * sample_.distinct / bucket_count(), most),
                                         most);
    store_->read(b, some, [&](std::span<const Row> rows) {
      if (tally.failed()) return;
      for (const Row row : rows) tally.add(top | row.key >> 1, row.key & 1, row.mass());
    });
    return tally;
  });
  return all.failed() ? std::vector<ScoreTotal>() : all.finish();
}

// But for a freak sample, a large bucket holds one score. Sorting it would take its size in memory
// again, and one thread.
template <class Row>
void RankedRows<Row>::tally_large_buckets() {
  constexpr Index kLargeRows = 1 << 17;
  const Index parts = store_->part_count();
  for (Index b = 0; b < bucket_count(); ++b) {
    const Index rows = store_->size(b);
    if (rows > std::max(kLargeRows, size_ / 64))
      totals_[b] = tally_bucket(b, partition_by_cost(parts, 2 * rows / parts));
  }
}

template <class Row>
void RankedRows<Row>::visit_in_turn(std::span<const Index> buckets, const Visit& visit) {
  const std::vector<std::uint64_t>& splitters = sample_.splitters;
  Buffer<Row> room;
  for (const Index b : buckets) {
    std::vector<ScoreTotal>& totals = totals_[b];
    std::span<const Row> rows;
    if (store_ && totals.empty() && store_->size(b) > 0) {
      const bool is_one_score =
          b > 0 && b < std::ssize(splitters) && splitters[b] == splitters[b - 1] + 1;
      const bool repeats = sample_.distinct <= size_ / kRowsPerScore && store_->must_sort();
      if (kCanTally<Row> && (is_one_score || repeats))
        totals = tally_bucket(b, {store_->part_count(), store_->part_count()});
      if (totals.empty()) {
        const Index needed = store_->size(b) * (store_->must_sort() ? 2 : 1);
        if (needed > std::ssize(room)) {
          room = Buffer<Row>();  // Its rows are not worth a copy.
          room.resize(needed);
        }
        rows = store_->sorted(b, room.data(), visits_ == Visits::several);
      }
    }
    visit(b, {rows, totals, top_bit(b)});
    if (visits_ == Visits::one && store_) totals = std::vector<ScoreTotal>();
    check_interrupt();
  }
}

// A task's room is that of a few buckets, so with more tasks, many threads would add much memory.
template <class Row>
void RankedRows<Row>::visit_some(std::span<const Index> buckets, const Visit& visit) {
  constexpr Index kTaskRows = 1 << 14;
  constexpr Index kMostTaskBuckets = 16;
  constexpr Index kTasks = 64;
  const Index each = std::max(ceil_div(kTaskRows * bucket_count(), size_),
                              std::min(ceil_div(std::ssize(buckets), kTasks), kMostTaskBuckets));
  for_each_chunk({std::ssize(buckets), each}, [&](Range some) {
    visit_in_turn(buckets.subspan(some.begin, some.size()), visit);
  });
}

template <class Row>
void RankedRows<Row>::visit_all(const Visit& visit) {
  std::vector<Index> all(bucket_count());
  std::iota(all.begin(), all.end(), 0);
  visit_some(all, visit);
}

template class RankedRows<CountedRow>;
template class RankedRows<WeightedRow>;
template class RankedRows<NumberedRow>;

}  // namespace fastfit
