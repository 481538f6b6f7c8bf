#include "metrics/score_bins.hpp"

#include "metrics/score_steps.hpp"

namespace fastfit {
namespace {

template <class Row>
Vector find_depths(const ScoredLabels& input, const Vector& depths) {
  RankedRows<Row> ranked(input);
  const std::vector<Pairs> before = sort_and_count(ranked);
  const auto weight = [](Masses masses) { return masses.positive + masses.negative; };
  const double total = weight(before.back().masses);
  Vector scores(depths.size());
  std::size_t next = 0;
  double lowest = 0;
  const auto reaches_next = [&](double sum) {
    return next < depths.size() && sum >= depths[next] * total;
  };
  for (Index b = 0; b < ranked.bucket_count(); ++b) {
    const auto rows = ranked.bucket(b);
    const double through = weight(before[b + 1].masses);
    if (rows.empty()) continue;
    lowest = ranked.score(b, rows.back());
    if (!reaches_next(through)) continue;
    double sum = weight(before[b].masses);
    for (const Row& row : rows) {
      // The last row takes the bucket's own total, which was rounded in another order.
      sum = &row == &rows.back() ? through : sum + static_cast<double>(row.mass());
      while (reaches_next(sum)) scores[next++] = ranked.score(b, row);
    }
  }
  // Rows too light to change the total are still part of all the weight.
  if (!depths.empty() && depths.back() == 1) scores.back() = lowest;
  return scores;
}

// std::upper_bound, without the branch that scores in no order would mispredict.
Index count_at_most(const Vector& edges, double score) {
  if (edges.empty()) return 0;
  Index first = 0;
  for (Index size = std::ssize(edges); size > 1; size -= size / 2) {
    first += (size / 2) * static_cast<Index>(edges[first + size / 2] <= score);
  }
  return first + static_cast<Index>(edges[first] <= score);
}

}  // namespace

Vector scores_at_depths(const ScoredLabels& input, const Vector& depths) {
  return input.weights ? find_depths<WeightedRow>(input, depths)
                       : find_depths<CountedRow>(input, depths);
}

void BinSums::merge(const BinSums& other) {
  for (std::size_t bin = 0; bin < weight.size(); ++bin) {
    weight[bin] += other.weight[bin];
    positive[bin] += other.positive[bin];
    score[bin] += other.score[bin];
  }
}

BinSums sum_bins(const ScoredLabels& input, const Vector& edges) {
  constexpr Index kBlock = 512;
  const bool has_positive = input.positive_row >= 0;
  std::uint64_t positive = 0;
  if (has_positive) kernels().to_keys(input.labels.from(input.positive_row), 1, &positive);
  return reduce_chunks(partition_by_cost(input.scores.size, 4, kBlock), [&](Range chunk) {
    const Vector zeros(edges.size() + 1, 0.0);
    BinSums sums{zeros, zeros, zeros};
    std::uint64_t labels[kBlock];
    double scratch[2][kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      kernels().to_keys(input.labels.from(rows.begin), rows.size(), labels);
      const double* scores = input.scores.read(rows, scratch[0]);
      const double* weights = read_weights(input.weights, rows, scratch[1]);
      for (Index i = 0; i < rows.size(); ++i) {
        const double weight = weights ? weights[i] : 1;
        if (weight == 0) continue;  // Its score may be infinite.
        const Index bin = count_at_most(edges, scores[i]);
        sums.weight[bin] += weight;
        sums.positive[bin] += weight * static_cast<double>(has_positive & (labels[i] == positive));
        sums.score[bin] += weight * scores[i];
      }
    });
    return sums;
  });
}

}  // namespace fastfit
