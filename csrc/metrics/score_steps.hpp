// Walks over ranked rows, one distinct score at a time.
#pragma once

#include "metrics/ranked_rows.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// The mass of each class in a run of rows.
struct Masses {
  double positive = 0;
  double negative = 0;

  bool operator==(const Masses&) const = default;
  Masses operator+(const Masses& other) const {
    return {positive + other.positive, negative + other.negative};
  }
};

// Pairs of a positive and a negative row, by which of the two scores higher. The area is a ratio of
// these, and so is exactly 0, ½ or 1 where only one kind occurs.
struct Pairs {
  Masses masses;
  double right = 0;
  double wrong = 0;
  double ties = 0;

  // `later` holds lower scores.
  void merge(const Pairs& later) {
    right += later.right + masses.positive * later.masses.negative;
    wrong += later.wrong + masses.negative * later.masses.positive;
    ties += later.ties;
    masses = masses + later.masses;
  }

  void merge_after(Pairs earlier) {
    earlier.merge(*this);
    *this = earlier;
  }

  double area() const { return (right + ties / 2) / (right + wrong + ties); }
};

template <class Row>
Pairs count_pairs(std::span<const Row> rows) {
  using Mass = Row::Mass;
  Mass positive = 0;
  Mass negative = 0;
  Mass above = 0;  // Positives that outscore the current row.
  Mass right = 0;
  Mass wrong = 0;
  Mass ties = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Mass row_negative = negative_mass(rows[i]);
    const Mass row_positive = rows[i].mass() - row_negative;
    above = i > 0 && tied(rows[i], rows[i - 1]) ? above : positive;
    right += row_negative * above;
    ties += row_negative * (positive - above);
    wrong += row_positive * negative;
    positive += row_positive;
    negative += row_negative;
  }
  return {{static_cast<double>(positive), static_cast<double>(negative)},
          static_cast<double>(right),
          static_cast<double>(wrong),
          static_cast<double>(ties)};
}

// Calls visit(the last row, the masses) for each run of tied rows.
template <class Row, class Visit>
void for_each_score(std::span<const Row> rows, const Visit& visit) {
  typename Row::Mass positive = 0;
  typename Row::Mass negative = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    negative += negative_mass(rows[i]);
    positive += rows[i].mass() - negative_mass(rows[i]);
    if (i + 1 < rows.size() && tied(rows[i], rows[i + 1])) continue;
    visit(rows[i], Masses{static_cast<double>(positive), static_cast<double>(negative)});
    positive = negative = 0;
  }
}

// Chunks of buckets, for a second pass over them.
template <class Row>
Partition bucket_chunks(const RankedRows<Row>& ranked) {
  return partition_by_cost(ranked.bucket_count(), 4 * ranked.size() / ranked.bucket_count());
}

// Sorts. Entry b of the result is for all buckets before b, and the last is for all rows.
template <class Row>
std::vector<Pairs> sort_and_count(RankedRows<Row>& ranked) {
  std::vector<Pairs> before(ranked.bucket_count() + 1);
  ranked.sort([&](Index b) { before[b + 1] = count_pairs(ranked.bucket(b)); });
  for (Index b = 1; b < std::ssize(before); ++b) before[b].merge_after(before[b - 1]);
  return before;
}

// Adds up term(the last row, the masses above it, its score's masses) over the distinct scores.
template <class Row, class Term>
auto sum_over_scores(const RankedRows<Row>& ranked, const std::vector<Pairs>& before,
                     const Term& term) {
  using Sum = decltype(term(ranked.bucket(0)[0], Masses{}, Masses{}));
  const auto sum_chunk = [&](Range chunk) {
    Sum sum{};
    for (Index b = chunk.begin; b < chunk.end; ++b) {
      Masses above = before[b].masses;
      for_each_score(ranked.bucket(b), [&](const Row& row, Masses step) {
        sum = sum + term(row, above, step);
        above = above + step;
      });
    }
    return sum;
  };
  return reduce_chunks(bucket_chunks(ranked), sum_chunk,
                       [](Sum& total, const Sum& part) { total = total + part; });
}

}  // namespace fastfit
