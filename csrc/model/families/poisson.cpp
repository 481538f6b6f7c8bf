// e^z − y·z, for counts or rates y ≥ 0 whose mean is e^z.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "model/family_registry.hpp"

namespace fastfit {
namespace {

// ln of the mean of e^value, or zero for no values.
double log_mean_exp(const Vector& values) {
  if (values.empty()) return 0;
  const double top = std::ranges::max(values);
  double total = 0;
  for (const double value : values) total += std::exp(value - top);
  return top + std::log(total / std::ssize(values));
}

struct Poisson final : Family {
  // Rows with y = 0 saturate as z falls.
  explicit Poisson(const FamilyName::Parameters& /*given*/)
      : Family({.cost = 8, .saturates = true}, {.least = 0}) {}

  void evaluate(const LossBlock& block) const override { kernels().poisson_loss(block); }

  double least_loss(double y) const override { return y > 0 ? y - y * std::log(y) : 0; }

  Start start(const TargetSample& sample) const override {
    const double total = std::reduce(sample.sorted.begin(), sample.sorted.end());
    const double mean = (total > 0 ? total : 0.5) / std::ssize(sample.sorted);
    return {{std::log(mean) - log_mean_exp(sample.offsets)}, mean};
  }

  // The mean is the loss's curvature, whatever y is, and the kernel stores that last.
  const double* means(VectorSet<const double> z, Index rows, bool logarithms,
                      double* scratch) const override {
    if (logarithms) return z.data;
    for (Index k = 0; k < z.count; ++k) {
      const double* scores = z.data + k * z.stride;
      double* out = scratch + k * z.stride;
      evaluate({scores, scores, out, out, out, rows, z.stride});
    }
    return scratch;
  }
};

const bool kPoisson = register_family<Poisson>("poisson");

}  // namespace
}  // namespace fastfit
