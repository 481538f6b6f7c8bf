#include <algorithm>
#include <stdexcept>

#include "metrics/many/metric.hpp"
#include "metrics/ranking/areas.hpp"
#include "metrics/ranking/ks_distance.hpp"
#include "metrics/sort/radix_sort.hpp"

namespace fastfit {
namespace {

constexpr Index kRowBlock = 512;

// Each row's step of the curve, in order of falling score.
struct Steps {
  Index count = 0;
  std::vector<std::uint32_t> places;  // Twice the step, and 1 more for a negative row.
};

// Neighbouring scores that only negative rows have make one step, which changes no metric.
Steps find_steps(const MetricRows& rows) {
  struct Ranked {
    std::uint64_t key;
    std::int32_t row;
    bool is_negative;
  };
  const Index size = rows.truth.size;
  Buffer<Ranked> sorted(size);
  for_each_block({0, size}, kRowBlock, [&](Range block) {
    std::uint64_t ranks[kRowBlock];
    double scratch[kRowBlock];
    read_ranks(rows.predicted[0], block, ranks);
    const double* labels = rows.truth.read(block, scratch);
    for (Index i = 0; i < block.size(); ++i)
      sorted[block.begin + i] = {ranks[i], static_cast<std::int32_t>(block.begin + i),
                                 labels[i] == 0};
  });
  radix_sort(std::span(sorted), Buffer<Ranked>(size).data());

  Steps steps{0, std::vector<std::uint32_t>(size)};
  bool last_is_negative = false;
  for (Index begin = 0, end = 0; begin < size; begin = end) {
    bool all_negative = true;
    for (; end < size && sorted[end].key == sorted[begin].key; ++end)
      all_negative &= sorted[end].is_negative;
    steps.count += !(all_negative && last_is_negative);
    last_is_negative = all_negative;
    for (const Ranked& item : std::span(sorted).subspan(begin, end - begin))
      steps.places[item.row] = static_cast<std::uint32_t>(2 * (steps.count - 1) + item.is_negative);
  }
  return steps;
}

Index first_positive_row(const Column& labels) {
  for (Index first = 0; first < labels.size; first += kStrip) {
    double scratch[kStrip];
    const Range rows{first, std::min(first + kStrip, labels.size)};
    const double* values = labels.read(rows, scratch);
    const Index at = std::find(values, values + rows.size(), 1.0) - values;
    if (at < rows.size()) return first + at;
  }
  return -1;
}

class RankingMetric final : public Metric {
 public:
  explicit RankingMetric(std::function<double(Ranking)> measure) : measure_(std::move(measure)) {}

  double of(const MetricRows& rows) const override {
    return measure_(
        ScoredLabels{rows.truth, first_positive_row(rows.truth), rows.predicted[0], rows.weights});
  }

  // The rows are sorted once, and any weights are then only added up by step.
  Reweighted reweighted(const MetricRows& rows) const override {
    return [this, steps = find_steps(rows)](const Column& weights) {
      std::vector<ScoreTotal> totals(steps.count);
      constexpr double Masses::* kClasses[] = {&Masses::positive, &Masses::negative};
      for_each_block({0, weights.size}, kRowBlock, [&](Range block) {
        double scratch[kRowBlock];
        const double* values = weights.read(block, scratch);
        for (Index i = 0; i < block.size(); ++i) {
          const std::uint32_t place = steps.places[block.begin + i];
          totals[place / 2].masses.*kClasses[place % 2] += values[i];
        }
      });
      return measure_(std::move(totals));
    };
  }

 private:
  std::function<double(Ranking)> measure_;
};

}  // namespace

std::unique_ptr<Metric> ranking_metric(const std::string& name, double max_fpr) {
  if (name == "average_precision") return std::make_unique<RankingMetric>(average_precision);
  if (name == "ks_distance") return std::make_unique<RankingMetric>(ks_distance);
  if (name != "roc_area") throw std::invalid_argument("no metric is named '" + name + "'");
  return std::make_unique<RankingMetric>(
      [max_fpr](Ranking ranking) { return roc_area(std::move(ranking), max_fpr); });
}

}  // namespace fastfit
