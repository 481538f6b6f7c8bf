#include "metrics/ranking/ks_distance.hpp"

#include <cmath>
#include <limits>

#include "metrics/ranking/score_steps.hpp"

namespace fastfit {
namespace {

// What sum_over_scores adds up to find a maximum.
struct Largest {
  double value = 0;

  Largest operator+(const Largest& other) const { return {std::max(value, other.value)}; }
};

template <class Row>
double largest_gap(RankedRows<Row>& ranked) {
  const std::vector<Pairs> counts = sort_and_count(ranked);
  const Masses all = counts.back().masses;
  if (all.positive == 0 || all.negative == 0) return std::numeric_limits<double>::quiet_NaN();
  const Largest gap = sum_over_scores(ranked, counts, [&](Masses above, Masses step) {
    const Masses chosen = above + step;
    return Largest{std::abs(chosen.positive / all.positive - chosen.negative / all.negative)};
  });
  return std::min(gap.value, 1.0);
}

}  // namespace

double ks_distance(Ranking ranking) {
  return measure_ranking(std::move(ranking), Visits::several,
                         [](auto& ranked) { return largest_gap(ranked); });
}

}  // namespace fastfit
