// The families of counts and amounts, whose mean is μ = e^z. Each loss is half the deviance, but
// for a term in y alone.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "model/families/family_registry.hpp"

namespace fastfit {
namespace {

// ln of the mean of factor·e^(rate·offset), where the factors are the targets or else ones. It is
// not finite unless that mean is positive.
double log_mean(const TargetSample& sample, double rate, bool of_targets) {
  const Index count = std::ssize(sample.targets);
  const auto factor = [&](Index i) { return of_targets ? sample.targets[i] : 1; };
  const auto exponent = [&](Index i) {
    return sample.offsets.empty() ? 0 : rate * sample.offsets[i];
  };
  double top = -std::numeric_limits<double>::infinity();
  for (Index i = 0; i < count; ++i) {
    if (factor(i) != 0) top = std::max(top, exponent(i));
  }
  double total = 0;
  for (Index i = 0; i < count; ++i) {
    if (factor(i) != 0) total += factor(i) * std::exp(exponent(i) - top);
  }
  return top + std::log(total / count);
}

// The best constant of the Tweedie loss, and the mean of μ^(2 − power) there.
Start tweedie_start(const TargetSample& sample, double power) {
  const double log_curvature = log_mean(sample, 2 - power, false);
  double constant = log_mean(sample, 1 - power, true) - log_curvature;
  if (!std::isfinite(constant))
    constant = std::log(0.5 / std::ssize(sample.targets)) - log_mean(sample, 1, false);
  return {{constant}, std::exp((2 - power) * constant + log_curvature)};
}

struct LogLink : Family {
  using Family::Family;

  double score_of(double mean) const override { return std::log(mean); }

  // The mean is the Poisson loss's curvature, whatever y is, and the kernel stores that last.
  const double* means(VectorSet<const double> z, Index rows, bool logarithms,
                      double* scratch) const override {
    if (logarithms) return z.data;
    for (Index k = 0; k < z.count; ++k) {
      const double* scores = z.data + k * z.stride;
      double* out = scratch + k * z.stride;
      kernels().poisson_loss({scores, scores, out, out, out, rows, z.stride});
    }
    return scratch;
  }
};

// μ^(2 − p) / (2 − p) − y·μ^(1 − p) / (1 − p), for a variance in proportion to μ^p. At p = 1 it is
// μ − y·z, and at p = 2 it is z + y / μ.
class Tweedie : public LogLink {
 public:
  explicit Tweedie(const FamilyName::Parameters& given) : Tweedie(given.at("power")) {}

  void evaluate(const LossBlock& block) const override {
    if (power_ == 1) {
      kernels().poisson_loss(block);
    } else if (power_ == 2) {
      kernels().gamma_loss(block);
    } else {
      kernels().tweedie_loss(block, power_);
    }
  }

  double least_loss(double y) const override {
    if (y <= 0) return 0;
    if (power_ == 1) return y - y * std::log(y);
    if (power_ == 2) return std::log(y) + 1;
    return std::pow(y, 2 - power_) / ((2 - power_) * (power_ - 1));
  }

  Start start(const TargetSample& sample) const override { return tweedie_start(sample, power_); }

 protected:
  // Rows with y ≤ 0 saturate as z falls.
  explicit Tweedie(double power)
      : LogLink({.cost = 8, .saturates = power != 2},
                power > 0 ? Domain{.least = 0, .excludes_least = power >= 2} : Domain{}),
        power_(power) {}

 private:
  double power_;
};

struct Poisson final : Tweedie {
  explicit Poisson(const FamilyName::Parameters& /*given*/) : Tweedie(1.0) {}
};

struct Gamma final : Tweedie {
  explicit Gamma(const FamilyName::Parameters& /*given*/) : Tweedie(2.0) {}
};

// θ·ln(1 + μ / θ) + y·ln(1 + θ / μ), for a variance of μ + μ² / θ.
class NegativeBinomial final : public LogLink {
 public:
  explicit NegativeBinomial(const FamilyName::Parameters& given)
      : LogLink({.cost = 12, .saturates = true}, {.least = 0}), theta_(given.at("theta")) {}

  void evaluate(const LossBlock& block) const override {
    kernels().negative_binomial_loss(block, theta_, std::log(theta_));
  }

  double least_loss(double y) const override {
    return y > 0 ? theta_ * std::log1p(y / theta_) + y * std::log1p(theta_ / y) : 0;
  }

  Start start(const TargetSample& sample) const override {
    Start found = tweedie_start(sample, 1);
    found.curvature = 1 / (1 / found.curvature + 1 / theta_);
    return found;
  }

 private:
  double theta_;
};

const bool kPoisson = register_family<Poisson>("poisson");
const bool kGamma = register_family<Gamma>("gamma");
const bool kTweedie = register_family<Tweedie>("tweedie", {"power"});
const bool kNegativeBinomial = register_family<NegativeBinomial>("negative_binomial", {"theta"});

}  // namespace
}  // namespace fastfit
