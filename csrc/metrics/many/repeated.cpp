#include "metrics/many/repeated.hpp"

#include <algorithm>
#include <atomic>

#include "design/columns/group_tasks.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

bool has_weight(const Weights& weights) {
  return !weights || (*weights)[first_weighted_row(weights)] > 0;
}

void multiply_by(const Column& weights, std::span<double> counts) {
  constexpr Index kRowBlock = 512;
  for_each_block({0, weights.size}, kRowBlock, [&](Range rows) {
    double scratch[kRowBlock];
    const double* values = weights.read(rows, scratch);
    for (Index i = 0; i < rows.size(); ++i) counts[rows.begin + i] *= values[i];
  });
}

}  // namespace

Vector metric_by_group(const Metric& metric, const MetricRows& rows, const LevelRows& groups) {
  Vector values(groups.count(), kUndefined);
  const Metric::OfPart value_of = metric.of_parts(rows);
  for_each_batch(groups, [&](RowList batch) {
    for (const Index group : batch) {
      const RowList listed = groups.of(group);
      if (listed.empty()) continue;
      TakenColumns copies;
      const MetricRows own{copies.take(rows.truth, listed), copies.take(rows.predicted, listed),
                           copies.take(rows.weights, listed)};
      if (has_weight(own.weights)) values[group] = value_of(own);
    }
  });
  return values;
}

Vector metric_by_resample(const Metric& metric, const MetricRows& rows, const Resampler& resampler,
                          Index count) {
  // A resample in progress takes up to 36 bytes a row, so there are few at once of a large input.
  constexpr Index kMostRowsAtOnce = Index{1} << 24;
  const Index size = rows.truth.size;
  const Index at_once =
      std::min({std::max<Index>(kMostRowsAtOnce / size, 4), count, Index{thread_count()}});
  const Metric::Reweighted value_with = metric.reweighted(rows);
  Vector values(count, kUndefined);
  std::atomic<Index> next{0};
  parallel_for(at_once, [&](Index /*task*/) {
    Buffer<double> counts(size);
    const Column weights = Column::over(counts.data(), size);
    for (Index resample = next++; resample < count; resample = next++) {
      resampler.draw(resample, counts);
      if (rows.weights) multiply_by(*rows.weights, counts);
      if (has_weight(weights)) values[resample] = value_with(weights);
      check_interrupt();
    }
  });
  return values;
}

}  // namespace fastfit
