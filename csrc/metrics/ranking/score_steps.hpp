// Walks over ranked rows, one distinct score at a time.
#pragma once

#include <numeric>

#include "metrics/sort/ranked_rows.hpp"

namespace fastfit {

// Pairs of a positive and a negative row, by which of the two scores higher. The area is a ratio of
// these, and so is exactly 0, ½ or 1 where only one kind occurs.
struct Pairs {
  Masses masses;
  double right = 0;
  double wrong = 0;
  double ties = 0;

  static Pairs of_one_score(Masses step) {
    return {.masses = step, .ties = step.positive * step.negative};
  }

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

// The row's mass if it is negative, and zero if not, without a branch.
template <class Row>
auto negative_mass(const Row& row) {
  return std::bit_cast<typename Row::Mass>(std::bit_cast<std::uint64_t>(row.mass()) &
                                           (0 - (row.key & 1)));
}

// `kept` if the mask is all ones and `other` if it is zero. Ties are too irregular for a branch.
template <class Mass>
Mass select_mass(std::uint64_t mask, Mass kept, Mass other) {
  return std::bit_cast<Mass>((std::bit_cast<std::uint64_t>(kept) & mask) |
                             (std::bit_cast<std::uint64_t>(other) & ~mask));
}

template <class Row>
Pairs count_row_pairs(std::span<const Row> rows) {
  using Mass = Row::Mass;
  Mass positive = 0;
  Mass negative = 0;
  Mass positive_above = 0;  // Of the rows that outscore the current one.
  Mass negative_above = 0;
  Mass right = 0;
  Mass wrong = 0;
  Mass ties = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Mass row_negative = negative_mass(rows[i]);
    const Mass row_positive = rows[i].mass() - row_negative;
    const std::uint64_t is_tied =
        0 - static_cast<std::uint64_t>(i > 0 && tied(rows[i], rows[i - 1]));
    positive_above = select_mass(is_tied, positive_above, positive);
    negative_above = select_mass(is_tied, negative_above, negative);
    right += row_negative * positive_above;
    wrong += row_positive * negative_above;
    ties += row_negative * (positive - positive_above) + row_positive * (negative - negative_above);
    positive += row_positive;
    negative += row_negative;
  }
  return {{static_cast<double>(positive), static_cast<double>(negative)},
          static_cast<double>(right),
          static_cast<double>(wrong),
          static_cast<double>(ties)};
}

template <class Row>
Pairs count_pairs(const Bucket<Row>& bucket) {
  if (bucket.rows.empty()) {
    Pairs pairs;
    for (const ScoreTotal& score : bucket.totals) pairs.merge(Pairs::of_one_score(score.masses));
    return pairs;
  }
  if constexpr (std::is_same_v<Row, CountedRow>) {
    // Without ties between the classes, a negative row's place tells how many positives beat it.
    const ClassPlaces found = kernels().place_classes(&bucket.rows[0].key, std::ssize(bucket.rows));
    if (!found.has_mixed_tie) {
      const std::uint64_t positives = bucket.rows.size() - found.negatives;
      const std::uint64_t right = found.places - found.negatives * (found.negatives - 1) / 2;
      return {{static_cast<double>(positives), static_cast<double>(found.negatives)},
              static_cast<double>(right),
              static_cast<double>(positives * found.negatives - right)};
    }
  }
  return count_row_pairs(bucket.rows);
}

// Calls visit(the rank, the masses) for each distinct score.
template <class Row, class Visit>
void for_each_score(const Bucket<Row>& bucket, const Visit& visit) {
  for (const ScoreTotal& score : bucket.totals) visit(score.rank, score.masses);
  const std::span<const Row> rows = bucket.rows;
  typename Row::Mass positive = 0;
  typename Row::Mass negative = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    negative += negative_mass(rows[i]);
    positive += rows[i].mass() - negative_mass(rows[i]);
    if (i + 1 < rows.size() && tied(rows[i], rows[i + 1])) continue;
    visit(bucket.rank(rows[i]),
          Masses{static_cast<double>(positive), static_cast<double>(negative)});
    positive = negative = 0;
  }
}

// Entry b of the result is for all buckets before b, and the last is for all rows.
template <class Row>
std::vector<Pairs> sort_and_count(RankedRows<Row>& ranked) {
  std::vector<Pairs> before(ranked.bucket_count() + 1);
  ranked.visit_all(
      [&](Index b, const Bucket<Row>& bucket) { before[b + 1] = count_pairs(bucket); });
  for (Index b = 1; b < std::ssize(before); ++b) before[b].merge_after(before[b - 1]);
  return before;
}

// Adds up term(b, the bucket), in the buckets' order.
template <class Sum, class Row, class Term>
Sum sum_over_buckets(RankedRows<Row>& ranked, const Term& term) {
  std::vector<Sum> sums(ranked.bucket_count());
  ranked.visit_all([&](Index b, const Bucket<Row>& bucket) { sums[b] = term(b, bucket); });
  return std::accumulate(sums.begin(), sums.end(), Sum{});
}

// Adds up term(the masses above a score, its own masses) over the distinct scores.
template <class Row, class Term>
auto sum_over_scores(RankedRows<Row>& ranked, const std::vector<Pairs>& before, const Term& term) {
  using Sum = decltype(term(Masses{}, Masses{}));
  return sum_over_buckets<Sum>(ranked, [&](Index b, const Bucket<Row>& bucket) {
    Sum sum{};
    Masses above = before[b].masses;
    for_each_score(bucket, [&](std::uint64_t /*rank*/, Masses step) {
      sum = sum + term(above, step);
      above = above + step;
    });
    return sum;
  });
}

}  // namespace fastfit
