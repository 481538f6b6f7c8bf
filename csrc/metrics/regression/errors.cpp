#include "metrics/regression/errors.hpp"

#include <cmath>

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kBlock = 1024;

Spread block_spread(const double* y, double anchor, const double* weights, Index count) {
  double sums[3];
  kernels().sum_deviations(y, anchor, 0, weights, count, sums);
  if (sums[2] == 0) return {};
  const double mean = sums[0] / sums[2];
  kernels().sum_deviations(y, anchor, mean, weights, count, sums);
  return {sums[2], mean, sums[1]};
}

}  // namespace

void Spread::merge(const Spread& other) {
  if (other.weight == 0) return;
  const double share = other.weight / (weight + other.weight);
  const double gap = other.mean - mean;
  squares += other.squares + gap * (weight * share) * gap;
  mean += gap * share;
  weight += other.weight;
}

std::vector<ErrorSums> sum_errors(ErrorFunction function, const std::vector<Column>& truth,
                                  const std::vector<Column>& prediction, const Weights& weights,
                                  bool with_spread) {
  using Sums = std::vector<ErrorSums>;
  const Index outputs = std::ssize(truth);
  // Measured from one of its own values, a constant column has a spread of exactly zero.
  const Index anchor_row = first_weighted_row(weights);
  const auto sum_chunk = [&](Range chunk) {
    Sums sums(outputs);
    alignas(64) double scratch[3][kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      const Index count = rows.size();
      const double* w = read_weights(weights, rows, scratch[0]);
      const double weight = total_weight(w, count);
      for (Index k = 0; k < outputs; ++k) {
        const double* y = truth[k].read(rows, scratch[1]);
        sums[k].errors +=
            kernels().sum_errors(function, y, prediction[k].read(rows, scratch[2]), w, count);
        sums[k].spread.merge(with_spread ? block_spread(y, truth[k][anchor_row], w, count)
                                         : Spread{.weight = weight});
      }
    });
    return sums;
  };
  Sums sums = reduce_chunks(partition_by_cost(truth[0].size, 2 * outputs, kBlock), sum_chunk,
                            [&](Sums& total, const Sums& part) {
                              for (Index k = 0; k < outputs; ++k) {
                                total[k].errors += part[k].errors;
                                total[k].spread.merge(part[k].spread);
                              }
                            });
  for (const ErrorSums& sum : sums) {
    if (!std::isfinite(sum.errors) || !std::isfinite(sum.spread.squares)) throw NonFinite();
  }
  return sums;
}

double residual_squares(const Column& truth, const Column& prediction, const Weights& weights) {
  const Index anchor_row = first_weighted_row(weights);
  const double anchor = truth[anchor_row] - prediction[anchor_row];
  const Spread spread = reduce_chunks(partition_by_cost(truth.size, 3, kBlock), [&](Range chunk) {
    Spread part;
    alignas(64) double residuals[kBlock];
    alignas(64) double scratch[kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      kernels().to_doubles(truth.from(rows.begin), rows.size(), residuals);
      kernels().axpy(-1, prediction.read(rows, scratch), residuals, rows.size());
      part.merge(
          block_spread(residuals, anchor, read_weights(weights, rows, scratch), rows.size()));
    });
    return part;
  });
  if (!std::isfinite(spread.squares)) throw NonFinite();
  return spread.squares;
}

double largest_error(const Column& truth, const Column& prediction, const Weights& weights) {
  const auto search_chunk = [&](Range chunk) {
    double largest = 0;
    alignas(64) double scratch[3][kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      const double* y = truth.read(rows, scratch[0]);
      const double* z = prediction.read(rows, scratch[1]);
      const double* w = read_weights(weights, rows, scratch[2]);
      if (!std::isfinite(kernels().sum_errors({ErrorKind::absolute}, y, z, nullptr, rows.size())))
        throw NonFinite();
      largest = std::max(largest, kernels().largest_error(y, z, w, rows.size()));
    });
    return largest;
  };
  return reduce_chunks(partition_by_cost(truth.size, 2, kBlock), search_chunk,
                       [](double& total, double part) { total = std::max(total, part); });
}

}  // namespace fastfit
