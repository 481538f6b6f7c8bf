#include "metrics/regression/deviance.hpp"

#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

DevianceSum sum_deviances(double power, const Column& truth, const Column& prediction,
                          const Weights& weights) {
  constexpr Index kBlock = 1024;
  constexpr Index kRowCost = 8;  // A logarithm takes about as long as reading this many values.
  const DevianceSum total =
      reduce_chunks(partition_by_cost(truth.size, kRowCost, kBlock), [&](Range chunk) {
        DevianceSum sum;
        alignas(64) double scratch[3][kBlock];
        for_each_block(chunk, kBlock, [&](Range rows) {
          const double* w = read_weights(weights, rows, scratch[0]);
          sum.weight += total_weight(w, rows.size());
          sum.deviance +=
              kernels().sum_deviances(power, truth.read(rows, scratch[1]),
                                      prediction.read(rows, scratch[2]), w, rows.size());
        });
        return sum;
      });
  if (!std::isfinite(total.deviance)) throw NonFinite();
  return total;
}

}  // namespace fastfit
