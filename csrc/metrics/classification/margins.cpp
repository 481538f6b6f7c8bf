#include "metrics/classification/margins.hpp"

#include <algorithm>
#include <limits>

#include "metrics/labels/labels.hpp"
#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

MarginSums sum_margins(const Column& codes, const std::vector<Column>& scores,
                       const Weights& weights, Index top) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  const Index classes = std::ssize(scores);
  const CodedLabels labels(codes);
  return reduce_chunks(partition_by_cost(codes.size, 4 + classes, kLabelBlock), [&](Range chunk) {
    MarginSums part;
    for_each_block(chunk, kLabelBlock, [&](Range rows) {
      const Index count = rows.size();
      double scratch[2][kLabelBlock];
      std::int32_t numbers[kLabelBlock];
      double own[kLabelBlock] = {};
      labels.read(rows, numbers);
      for (std::int32_t k = 0; k < classes; ++k) {
        const double* values = scores[k].read(rows, scratch[0]);
        if (!kernels().all_within(values, count, -kLargest, kLargest)) throw NonFinite();
        kernels().pick_probabilities(values, numbers, count, k, own);
      }
      double best_other[kLabelBlock];
      double outranking[kLabelBlock] = {};
      std::fill_n(best_other, count, -kLargest);
      const double* positions = codes.read(rows, scratch[1]);
      for (Index k = 0; k < classes; ++k) {
        kernels().compare_with_own(scores[k].read(rows, scratch[0]), positions, count, k, own,
                                   best_other, outranking);
      }
      const double* w = read_weights(weights, rows, scratch[0]);
      const double zeros[kLabelBlock] = {};
      double tails[2];
      kernels().weigh_tails(outranking, zeros, w, count, top, kLargest, tails);
      part.merge({kernels().sum_errors({ErrorKind::hinge}, own, best_other, w, count), tails[0],
                  total_weight(w, count)});
    });
    return part;
  });
}

}  // namespace fastfit
