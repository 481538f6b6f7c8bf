#include "model/families/theta.hpp"

#include <cmath>
#include <stdexcept>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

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

struct Total {
  double value = 0;
  void merge(const Total& other) { value += other.value; }
};

}  // namespace

double theta_slope(std::span<const double> y, std::span<const double> means,
                   std::span<const double> weights, double theta) {
  if (means.size() != y.size() || (!weights.empty() && weights.size() != y.size()))
    throw std::invalid_argument("the means or weights have the wrong shape");
  const double at_theta = digamma_excess(theta);
  const auto sum = [&](Range rows) {
    Total total;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const double weight = weights.empty() ? 1 : weights[i];
      if (weight == 0) continue;
      const double spread = theta + means[i];
      double slope = log_excess((theta + y[i]) / spread, (y[i] - means[i]) / spread);
      if (y[i] > 0)
        slope += (digamma_excess(theta + y[i]) - at_theta) + y[i] / (2 * theta * (theta + y[i]));
      total.value += weight * slope;
    }
    return total;
  };
  return reduce_chunks(partition_by_cost(std::ssize(y), 100, 1), sum).value;
}

}  // namespace fastfit
