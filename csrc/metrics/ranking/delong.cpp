#include "metrics/ranking/delong.hpp"

#include <cmath>

#include "linalg/matrix.hpp"
#include "metrics/ranking/score_steps.hpp"

namespace fastfit {
namespace {

// Of a positive and of a negative row at this score, less the area.
Masses centred_placements(const Pairs& all, double area, Masses above, Masses step) {
  const double below = all.masses.negative - above.negative - step.negative / 2;
  return {below / all.masses.negative - area,
          (above.positive + step.positive / 2) / all.masses.positive - area};
}

double variance(Masses squares, Masses rows) {
  if (rows.positive < 2 || rows.negative < 2) return NAN;
  return squares.positive / (rows.positive * (rows.positive - 1)) +
         squares.negative / (rows.negative * (rows.negative - 1));
}

// Adds up term(a row's number, its centred placement) over each class.
template <class Term>
std::pair<Pairs, Masses> sum_over_rows(const ScoredLabels& input, const Term& term) {
  RankedRows<NumberedRow> ranked(input, Visits::several);
  const std::vector<Pairs> counts = sort_and_count(ranked);
  const Pairs& all = counts.back();
  const auto sum_bucket = [&, area = all.area()](Index b, const Bucket<NumberedRow>& bucket) {
    Masses sums;
    Masses above = counts[b].masses;
    std::span<const NumberedRow> rest = bucket.rows;
    for_each_score(bucket, [&](std::uint64_t /*rank*/, Masses step) {
      const Masses placements = centred_placements(all, area, above, step);
      const auto count = static_cast<Index>(step.both());
      for (const NumberedRow& row : rest.first(count)) {
        const auto negative = static_cast<double>(row.key & 1);
        const double value =
            term(row.number, negative * placements.negative + (1 - negative) * placements.positive);
        sums = sums + Masses{(1 - negative) * value, negative * value};
      }
      rest = rest.subspan(count);
      above = above + step;
    });
    return sums;
  };
  return {all, sum_over_buckets<Masses>(ranked, sum_bucket)};
}

}  // namespace

AreaEstimate estimate_area(const ScoredLabels& input) {
  RankedRows<CountedRow> ranked(input, Visits::several);
  const std::vector<Pairs> counts = sort_and_count(ranked);
  const Pairs& all = counts.back();
  const double area = all.area();
  const Masses squares = sum_over_scores(ranked, counts, [&](Masses above, Masses step) {
    const Masses placements = centred_placements(all, area, above, step);
    return Masses{step.positive * square(placements.positive),
                  step.negative * square(placements.negative)};
  });
  return {area, variance(squares, all.masses)};
}

AreaComparison compare_areas(const ScoredLabels& a, const ScoredLabels& b) {
  Buffer<double> placements(a.scores.size);
  const Pairs first = sum_over_rows(a, [&](Index row, double placement) {
                        return placements[row] = placement;
                      }).first;
  const auto [second, squares] = sum_over_rows(
      b, [&](Index row, double placement) { return square(placements[row] - placement); });
  return {first.area(), second.area(), variance(squares, first.masses)};
}

}  // namespace fastfit
