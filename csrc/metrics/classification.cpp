#include "metrics/classification.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kBlock = kLabelBlock;

}  // namespace

void Agreement::merge(const Agreement& other) {
  right += other.right;
  wrong += other.wrong;
}

Agreement count_agreement(const CodedLabels& truth, const CodedLabels& prediction,
                          const Weights& weights) {
  return reduce_chunks(partition_by_cost(truth.size(), 2, kBlock), [&](Range chunk) {
    Agreement part;
    std::int32_t codes[2][kBlock];
    double scratch[kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      truth.read(rows, codes[0]);
      prediction.read(rows, codes[1]);
      double sums[2];
      kernels().sum_agreement(codes[0], codes[1], read_weights(weights, rows, scratch), rows.size(),
                              sums);
      part.merge({sums[0], sums[1]});
    });
    return part;
  });
}

void ProbabilityLoss::merge(const ProbabilityLoss& other) {
  loss += other.loss;
  weight += other.weight;
  in_range &= other.in_range;
  sums_to_one &= other.sums_to_one;
}

ProbabilityLoss sum_log_loss(const CodedLabels& truth, const std::vector<Column>& probabilities,
                             const Weights& weights, double eps) {
  const Index columns = std::ssize(probabilities);
  return reduce_chunks(partition_by_cost(truth.size(), 4 + columns, kBlock), [&](Range chunk) {
    ProbabilityLoss part;
    std::int32_t codes[kBlock];
    alignas(64) double scratch[kBlock];
    alignas(64) double own[kBlock] = {};
    alignas(64) double totals[kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      const Index count = rows.size();
      truth.read(rows, codes);
      std::fill_n(totals, columns > 1 ? count : 0, 0.0);
      for (Index k = 0; k < columns; ++k) {
        const double* p = probabilities[k].read(rows, scratch);
        part.in_range &= kernels().all_within(p, count, 0, 1);
        kernels().pick_probabilities(p, codes, count,
                                     columns > 1 ? static_cast<std::int32_t>(k) : -1, own);
        if (columns > 1) kernels().axpy(1, p, totals, count);
      }
      const double slack = std::sqrt(eps) + 1e-8;
      part.sums_to_one &= columns == 1 || kernels().all_within(totals, count, 1 - slack, 1 + slack);
      const double* w = read_weights(weights, rows, scratch);
      part.loss += kernels().sum_log_losses(own, w, count, eps);
      part.weight += total_weight(w, count);
    });
    return part;
  });
}

}  // namespace fastfit
