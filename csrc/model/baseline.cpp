#include "model/baseline.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace fastfit {

namespace {

// Whatever scale y has.
double target_deviation(const Dataset& data, const ColumnSummary& summary) {
  const Index y = data.target(0);
  const double deviation =
      std::sqrt(summary.squares[y] / summary.weight) / summary.scaling.scale[y];
  return deviation > 0 ? deviation : 1;
}

double checked_scale(double scale) {
  if (scale < 1e-120 || scale > 1e120) {
    throw std::invalid_argument("the spread of y must lie between 1e-120 and 1e120; rescale y");
  }
  return scale;
}

}  // namespace

Baseline mean_baseline(const Dataset& data, const ColumnSummary& summary) {
  const Index y = data.target(0);
  const double shift = summary.scaling.shift[y];
  return {{shift + summary.offset[y] / summary.scaling.scale[y]},
          shift,
          checked_scale(target_deviation(data, summary))};
}

Baseline find_baseline(const Dataset& data, const ColumnSummary& summary, const Loss& loss) {
  constexpr Index kSample = 512;
  const bool of_residual = loss.traits.of_residual;
  const Index first = first_weighted_row(data.weights);
  Vector sample;
  for (Index i = first; i < data.rows(); i += ((data.rows() - first) / kSample) | 1) {
    if (data.weights && (*data.weights)[i] == 0) continue;
    const double offset = of_residual && data.targets.size() > 1 ? data.targets[1][i] : 0;
    sample.push_back(data.targets[0][i] - offset);
  }
  std::ranges::sort(sample);
  Baseline baseline{data.centre ? loss.start(sample) : Vector(loss.traits.outputs)};
  if (!of_residual) return baseline;

  baseline.y_shift = baseline.constants[0];
  for (double& value : sample) value = std::abs(value - baseline.y_shift);
  std::ranges::sort(sample);
  // The median of the deviations that are not zero.
  const auto zeros = std::ranges::upper_bound(sample, 0.0) - sample.begin();
  baseline.z_scale =
      checked_scale(zeros < std::ssize(sample) ? sample[(zeros + std::ssize(sample)) / 2]
                                               : target_deviation(data, summary));
  return baseline;
}

}  // namespace fastfit
