#include "model/families/theta.hpp"

#include <cmath>
#include <stdexcept>

#include "runtime/partition.hpp"
#include "simd/kernels.hpp"

namespace fastfit {
namespace {

constexpr Index kBlockRows = 512;

// From here on, the first term that digamma_excess() leaves out is under 1e-14.
constexpr double kSeriesFrom = 16;

// ψ(x) − ln x + 1 / 2x.
double digamma_excess(double x) {
  double far = x;
  double steps = 0;
  while (far < kSeriesFrom) steps += 1 / far++;
  const double r = 1 / (far * far);
  const double series = -r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r / 240)));
  return far == x ? series : series + std::log(far / x) - steps + 0.5 / x - 0.5 / far;
}

// ln(ratio) − t, for a ratio of 1 + t.
double log_excess(double ratio, double t) {
  if (std::abs(t) > 1e-3) return (t > -0.5 ? std::log1p(t) : std::log(ratio)) - t;
  return -t * t * (1.0 / 2 - t * (1.0 / 3 - t * (1.0 / 4 - t / 5)));
}

// The derivative of digamma_excess(), to the few digits that Newton's method needs.
double trigamma_excess(double x) {
  double far = x;
  double steps = 0;
  while (far < kSeriesFrom) {
    steps += 1 / (far * far);
    ++far;
  }
  const double r = 1 / (far * far);
  const double series = r / far * (1.0 / 6 - r * (1.0 / 30 - r / 42));
  return far == x ? series : series + steps + 1 / far - 1 / x + r / 2 - 0.5 / (x * x);
}

// The terms in y alone.
ThetaDerivatives of_counts(const WeightedValues& counts, double theta) {
  const double slope_at_theta = digamma_excess(theta);
  const double curvature_at_theta = trigamma_excess(theta);
  return reduce_chunks(partition_by_cost(counts.size(), 100), [&](Range chunk) {
    ThetaDerivatives total;
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      const double y = counts.values[i];
      if (y == 0) continue;
      const double rest = y / (2 * theta * (theta + y));
      const double slope = (digamma_excess(theta + y) - slope_at_theta) + rest;
      const double curvature =
          (trigamma_excess(theta + y) - curvature_at_theta) - rest * (1 / theta + 1 / (theta + y));
      total.merge({counts.weight(i) * slope, counts.weight(i) * curvature});
    }
    return total;
  });
}

// With t = (y − μ) / (θ + μ), a row's slope is ln(1 + t) − t and its curvature t² / (θ + y).
ThetaDerivatives of_block(const WeightedValues& y, std::span<const double> means, double theta,
                          Range rows) {
  // That slope is minus half the gamma deviance of θ + y from θ + μ, which has a vector kernel. The
  // two sums round away a digit of t for each one in θ.
  constexpr double kMostForKernel = 1e4;
  double weights[kBlockRows];
  double above[kBlockRows];
  double spread[kBlockRows];
  double curvatures[kBlockRows];
  const Index count = rows.size();
  for (Index i = 0; i < count; ++i) weights[i] = y.weight(rows.begin + i);
  for (Index i = 0; i < count; ++i) {
    above[i] = theta + y.values[rows.begin + i];
    spread[i] = theta + means[rows.begin + i];
    const double t = (y.values[rows.begin + i] - means[rows.begin + i]) / spread[i];
    curvatures[i] = t * t / above[i];
  }
  for (Index i = 0; !y.weights.empty() && i < count; ++i) {
    if (weights[i] > 0) continue;
    above[i] = spread[i] = 1;  // Its mean may be infinite.
    curvatures[i] = 0;
  }
  ThetaDerivatives total{0, kernels().dot(weights, curvatures, count)};
  if (theta <= kMostForKernel) {
    total.slope = -kernels().sum_deviances(2, above, spread, weights, count) / 2;
    return total;
  }
  for (Index i = 0; i < count; ++i) {
    if (weights[i] == 0) continue;
    const double t = (y.values[rows.begin + i] - means[rows.begin + i]) / spread[i];
    total.slope += weights[i] * log_excess(above[i] / spread[i], t);
  }
  return total;
}

}  // namespace

ThetaDerivatives theta_derivatives(const WeightedValues& y, std::span<const double> means,
                                   const WeightedValues& counts, double theta) {
  if (std::ssize(means) != y.size() || !y.has_all_weights() || !counts.has_all_weights())
    throw std::invalid_argument("the means or weights have the wrong shape");
  ThetaDerivatives total = of_counts(counts, theta);
  total.merge(reduce_chunks(partition_by_cost(y.size(), 16, kBlockRows), [&](Range chunk) {
    ThetaDerivatives part;
    for_each_block(chunk, kBlockRows,
                   [&](Range rows) { part.merge(of_block(y, means, theta, rows)); });
    return part;
  }));
  return total;
}

}  // namespace fastfit
