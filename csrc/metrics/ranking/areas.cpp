#include "metrics/ranking/areas.hpp"

#include "metrics/ranking/score_steps.hpp"

namespace fastfit {
namespace {

template <class Row>
double area(RankedRows<Row>& ranked, double max_fpr) {
  const std::vector<Pairs> counts = sort_and_count(ranked);
  const Pairs& all = counts.back();
  // Constant and perfect scores have the same corrected area under any limit.
  const bool uniform = all.wrong == 0 && (all.right == 0 || all.ties == 0);
  if (max_fpr == 1 || uniform) return all.area();

  // Whole buckets up to the limit, then single scores; the last is cut along its own slope.
  const double limit = max_fpr * all.masses.negative;
  Index b = 0;
  while (b + 1 < ranked.bucket_count() && counts[b + 1].masses.negative <= limit) ++b;
  Pairs before = counts[b];
  const auto add_score = [&](std::uint64_t /*rank*/, Masses step) {
    const double room = std::max(limit - before.masses.negative, 0.0);
    if (step.negative > room) step = {step.positive * (room / step.negative), room};
    before.merge(Pairs::of_one_score(step));
  };
  ranked.visit_some(
      {&b, 1}, [&](Index /*b*/, const Bucket<Row>& bucket) { for_each_score(bucket, add_score); });
  const double height = (before.right + before.ties / 2) / (all.masses.positive * limit);
  return (1 + (std::min(height, 1.0) - max_fpr / 2) / (1 - max_fpr / 2)) / 2;
}

template <class Row>
double mean_precision(RankedRows<Row>& ranked) {
  const std::vector<Pairs> counts = sort_and_count(ranked);
  const double total = sum_over_scores(ranked, counts, [](Masses above, Masses step) {
    const Masses chosen = above + step;
    return chosen.positive > 0 ? step.positive * (chosen.positive / chosen.both()) : 0;
  });
  return std::min(total / counts.back().masses.positive, 1.0);
}

}  // namespace

double roc_area(Ranking ranking, double max_fpr) {
  // With a limit, one bucket may be sorted twice.
  return measure_ranking(std::move(ranking), Visits::one,
                         [&](auto& ranked) { return area(ranked, max_fpr); });
}

double average_precision(Ranking ranking) {
  return measure_ranking(std::move(ranking), Visits::several,
                         [](auto& ranked) { return mean_precision(ranked); });
}

}  // namespace fastfit
