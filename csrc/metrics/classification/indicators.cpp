#include "metrics/classification/indicators.hpp"

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

IndicatorCounts count_indicators(const std::vector<Column>& truth,
                                 const std::vector<Column>& predicted, const Weights& weights) {
  constexpr Index kRows = 128;  // In C order, their cache lines then last for the next labels.
  const Index labels = std::ssize(truth);
  Matrix of_rows(truth[0].size, 3);
  const auto sum_chunk = [&](Range chunk) {
    Matrix sums(4, labels);
    for_each_block(chunk, kRows, [&](Range rows) {
      double scratch[3][kRows];
      const double* w = read_weights(weights, rows, scratch[2]);
      for (Index k = 0; k < labels; ++k) {
        if (!kernels().count_indicators(truth[k].read(rows, scratch[0]),
                                        predicted[k].read(rows, scratch[1]), w, rows.size(),
                                        &sums(0, k), {&of_rows(rows.begin, 0), of_rows.rows(), 3}))
          throw NonFinite();
      }
    });
    return sums;
  };
  Matrix of_labels =
      reduce_chunks(partition_by_cost(truth[0].size, 4 * labels, kRows), sum_chunk, add_matrix);
  return {std::move(of_labels), std::move(of_rows)};
}

}  // namespace fastfit
