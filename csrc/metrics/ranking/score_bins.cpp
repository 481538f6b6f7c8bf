#include "metrics/ranking/score_bins.hpp"

#include <cmath>
#include <numeric>

#include "metrics/ranking/score_steps.hpp"

namespace fastfit {
namespace {

// Only the buckets that hold a depth are visited again.
template <class Row>
Vector find_depths(const ScoredLabels& input, const Vector& depths) {
  RankedRows<Row> ranked(input, Visits::one);
  const Index count = ranked.bucket_count();
  Vector before(count + 1);
  std::vector<char> has_rows(count);
  ranked.visit_all([&](Index b, const Bucket<Row>& bucket) {
    before[b + 1] = count_pairs(bucket).masses.both();
    has_rows[b] = !bucket.empty();
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  const double total = before.back();
  Index last = count - 1;
  while (last > 0 && !has_rows[last]) --last;

  // Rows too light to change the total are still part of all the weight.
  const auto wanted = [&](Index k) { return depths[k] == 1 ? INFINITY : depths[k] * total; };
  std::vector<Range> depths_in(count);
  std::vector<Index> needed;
  for (Index b = 0, next = 0; b <= last; ++b) {
    const Index first = next;
    while (has_rows[b] && next < std::ssize(depths) && (b == last || wanted(next) <= before[b + 1]))
      ++next;
    depths_in[b] = {first, next};
    if (next > first) needed.push_back(b);
  }
  Vector scores(depths.size());
  const Type type = input.scores.values.type;
  ranked.visit_some(needed, [&](Index b, const Bucket<Row>& bucket) {
    Range left = depths_in[b];
    double sum = before[b];
    std::uint64_t lowest = 0;
    for_each_score(bucket, [&](std::uint64_t rank, Masses step) {
      sum += step.both();
      lowest = rank;
      while (left.size() > 0 && sum >= wanted(left.begin))
        scores[left.begin++] = score_of(rank, type);
    });
    // The bucket's own total was rounded in another order.
    std::fill_n(scores.begin() + left.begin, left.size(), score_of(lowest, type));
  });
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
