// Rows of a binary scorer in order of falling score: the one sort under every ranking metric.
//
// A sample cuts the scores into buckets of about equal size, and each bucket is sorted and used
// while it is in cache. Equal scores always share a bucket. Scores that repeat are tallied instead,
// and input that is in order is read in place.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "metrics/sort/bucket_store.hpp"
#include "metrics/sort/score_sample.hpp"

namespace fastfit {

// Either rows, in any order among ties, or a total for each score. Numbered rows stay rows.
template <class Row>
struct Bucket {
  std::span<const Row> rows;
  std::span<const ScoreTotal> totals;
  std::uint64_t top_bit;

  bool empty() const { return rows.empty() && totals.empty(); }
  std::uint64_t rank(const Row& row) const { return top_bit | row.key >> 1; }
};

// Whether a bucket will be visited again, and so is worth storing in its order.
enum class Visits : std::uint8_t { one, several };

template <class Row>
class RankedRows {
 public:
  using Visit = std::function<void(Index, const Bucket<Row>&)>;

  // Leaves out rows of zero weight. Throws NonFinite on a NaN score. The input must outlive it.
  RankedRows(const ScoredLabels& input, Visits visits);

  // From the totals of the scores in order of rank, of which some may be zero.
  explicit RankedRows(std::vector<ScoreTotal> totals);

  Index bucket_count() const { return std::ssize(totals_); }

  // These call visit(b, the bucket) in parallel. A bucket lasts only for that call.
  void visit_all(const Visit& visit);
  void visit_some(std::span<const Index> buckets, const Visit& visit);

 private:
  bool tally_input(const ScoredLabels& input);
  void tally_large_buckets();
  std::vector<ScoreTotal> tally_bucket(Index b, const Partition& parts) const;
  void visit_in_turn(std::span<const Index> buckets, const Visit& visit);
  std::uint64_t top_bit(Index b) const { return b == 0 ? 0 : sample_.splitters[b - 1] & kTopBit; }

  Index size_;
  Visits visits_;
  ScoreSample sample_;
  std::unique_ptr<BucketStore<Row>> store_;      // Null if the whole input was tallied.
  std::vector<std::vector<ScoreTotal>> totals_;  // Empty for a bucket that is not tallied.
};

// What a ranking metric reads: a scorer's rows, or the totals of its scores in order of rank.
using Ranking = std::variant<ScoredLabels, std::vector<ScoreTotal>>;

// Returns measure(the ranked rows), in the type of row that the ranking needs.
template <class Measure>
double measure_ranking(Ranking ranking, Visits visits, const Measure& measure) {
  const ScoredLabels* input = std::get_if<ScoredLabels>(&ranking);
  if (input && input->weights) {
    RankedRows<WeightedRow> ranked(*input, visits);
    return measure(ranked);
  }
  auto ranked = input ? RankedRows<CountedRow>(*input, visits)
                      : RankedRows<CountedRow>(std::get<1>(std::move(ranking)));
  return measure(ranked);
}

}  // namespace fastfit
