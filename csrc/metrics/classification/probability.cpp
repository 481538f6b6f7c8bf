#include "metrics/classification/probability.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/partition.hpp"

namespace fastfit {

void ProbabilityLoss::merge(const ProbabilityLoss& other) {
  loss += other.loss;
  weight += other.weight;
  labels_known &= other.labels_known;
  in_range &= other.in_range;
  sums_to_one &= other.sums_to_one;
}

ProbabilityLoss sum_probability_loss(const CodedLabels& truth,
                                     const std::vector<Column>& probabilities,
                                     const Weights& weights, double eps, bool squared) {
  constexpr Index kBlock = kLabelBlock;
  const Index columns = std::ssize(probabilities);
  return reduce_chunks(partition_by_cost(truth.size(), 4 + columns, kBlock), [&](Range chunk) {
    ProbabilityLoss part;
    std::int32_t codes[kBlock];
    alignas(64) double scratch[kBlock];
    alignas(64) double own[kBlock] = {};
    alignas(64) double totals[kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      const Index count = rows.size();
      part.labels_known &= truth.read(rows, codes);
      alignas(64) double weight_scratch[kBlock];
      const double* w = read_weights(weights, rows, weight_scratch);
      std::fill_n(totals, columns > 1 ? count : 0, 0.0);
      for (Index k = 0; k < columns; ++k) {
        const double* p = probabilities[k].read(rows, scratch);
        part.in_range &= kernels().all_within(p, count, 0, 1);
        const auto code = static_cast<std::int32_t>(k);
        if (squared) {
          for (Index i = 0; i < count; ++i) own[i] = codes[i] == (columns > 1 ? code : 1);
          part.loss +=
              (columns > 1 ? 1 : 2) * kernels().sum_errors({ErrorKind::squared}, own, p, w, count);
        } else {
          kernels().pick_probabilities(p, codes, count, columns > 1 ? code : -1, own);
        }
        if (columns > 1) kernels().axpy(1, p, totals, count);
      }
      const double slack = std::sqrt(eps) + 1e-8;
      part.sums_to_one &= columns == 1 || kernels().all_within(totals, count, 1 - slack, 1 + slack);
      if (!squared) part.loss += kernels().sum_log_losses(own, w, count, eps);
      part.weight += total_weight(w, count);
    });
    return part;
  });
}

}  // namespace fastfit
