#include "model/families/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace fastfit {

namespace {

// Whatever scale y has.
double target_deviation(const Shape& shape, const ColumnSummary& summary) {
  const double deviation = summary.standard_deviation(shape.target(0));
  return deviation > 0 ? deviation : 1;
}

double checked_scale(double scale) {
  if (scale < 1e-120 || scale > 1e120) {
    throw std::invalid_argument("the spread of y must lie between 1e-120 and 1e120; rescale y");
  }
  return scale;
}

}  // namespace

Baseline mean_baseline(const Shape& shape, const ColumnSummary& summary) {
  const Index y = shape.target(0);
  const double shift = summary.scaling.shift[y];
  const double scale = checked_scale(target_deviation(shape, summary));
  const double mean = shift + summary.offset[y] / summary.scaling.scale[y];
  return {{{mean}, 1}, shift, scale};
}

Baseline find_baseline(const Dataset& data, const ColumnSummary& summary, const Family& family) {
  constexpr Index kSample = 512;
  const bool of_residual = family.traits.of_residual;
  const Index first = first_weighted_row(data.weights);
  const bool has_offsets = data.target_count() > 1;
  TargetSample sample;
  for (Index i = first; i < data.rows(); i += ((data.rows() - first) / kSample) | 1) {
    if (data.weights && (*data.weights)[i] == 0) continue;
    const double offset = has_offsets ? data.targets[1][i] : 0;
    sample.sorted.push_back(data.targets[0][i] - (of_residual ? offset : 0));
    if (has_offsets && !of_residual) sample.offsets.push_back(offset);
  }
  sample.targets = sample.sorted;
  std::ranges::sort(sample.sorted);
  Baseline baseline{family.start(sample)};
  if (!data.centre) std::ranges::fill(baseline.start.constants, 0.0);
  if (!of_residual) return baseline;

  baseline.y_shift = baseline.start.constants[0];
  Vector& deviations = sample.sorted;
  for (double& value : deviations) value = std::abs(value - baseline.y_shift);
  std::ranges::sort(deviations);
  // The median of the deviations that are not zero.
  const Index count = std::ssize(deviations);
  const Index zeros = std::ranges::upper_bound(deviations, 0.0) - deviations.begin();
  baseline.z_scale = checked_scale(zeros < count ? deviations[(zeros + count) / 2]
                                                 : target_deviation(data, summary));
  return baseline;
}

}  // namespace fastfit
