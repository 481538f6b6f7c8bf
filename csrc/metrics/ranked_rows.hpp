// Rows of a binary scorer in order of falling score: the one sort under every ranking metric.
//
// A sample cuts the scores into buckets of about equal size, one pass scatters the rows to them,
// and each bucket is sorted and used while it is in cache. Equal scores always share a bucket.
#pragma once

#include <bit>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "design/column.hpp"
#include "runtime/memory.hpp"

namespace fastfit {

constexpr std::uint64_t kTopBit = std::uint64_t{1} << 63;

struct ScoredLabels {
  Column labels;
  Index positive_row;  // A row of the positive class, or −1 if there is none.
  Column scores;
  Weights weights;
};

// The key holds the score's rank above a last bit that is 0 for a positive row, so positives come
// first among ties. The rank's top bit makes room for it: that bit is the same throughout a bucket.
struct CountedRow {
  using Mass = std::uint64_t;
  std::uint64_t key;

  static Mass mass() { return 1; }
};

struct WeightedRow {
  using Mass = double;
  std::uint64_t key;
  double weight;

  Mass mass() const { return weight; }
};

// For a metric that must find its way back to the rows.
struct NumberedRow {
  using Mass = std::uint64_t;
  std::uint64_t key;
  Index number;

  static Mass mass() { return 1; }
};

template <class Row>
bool tied(const Row& a, const Row& b) {
  return (a.key ^ b.key) <= 1;
}

// The row's mass if it is negative, and zero if not, without a branch.
template <class Row>
auto negative_mass(const Row& row) {
  return std::bit_cast<typename Row::Mass>(std::bit_cast<std::uint64_t>(row.mass()) &
                                           (0 - (row.key & 1)));
}

template <class Row>
class RankedRows {
 public:
  // Scatters the rows, leaving out those of zero weight. Throws NonFinite on a NaN score.
  explicit RankedRows(const ScoredLabels& input);

  Index size() const { return std::ssize(rows_); }
  Index bucket_count() const { return std::ssize(starts_) - 1; }

  std::span<const Row> bucket(Index b) const {
    return std::span(rows_).subspan(starts_[b], starts_[b + 1] - starts_[b]);
  }

  // Sorts the buckets in parallel, and calls visit(b) on each as soon as it is sorted.
  void sort(const std::function<void(Index)>& visit);

  // Undoes Kernels::to_keys.
  double score(Index b, const Row& row) const {
    const std::uint64_t key = ~((b == 0 ? 0 : splitters_[b - 1] & kTopBit) | row.key >> 1);
    if (score_type_ == Type::u64) return static_cast<double>(key);
    const auto value = static_cast<std::int64_t>(key - kTopBit);
    if (score_type_ != Type::f64 && score_type_ != Type::f32) return static_cast<double>(value);
    return value < 0 ? -std::bit_cast<double>(-value) : std::bit_cast<double>(value);
  }

 private:
  std::vector<std::uint64_t> splitters_;  // The least rank of each bucket but the first.
  std::vector<Index> starts_;
  Buffer<Row> rows_;
  Type score_type_;
};

}  // namespace fastfit
