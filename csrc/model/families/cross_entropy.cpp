// ln Σ e^(z_k) − z_y, for y in 0 … classes − 1. The logistic loss, ln(1 + e^z) − y·z, is that of
// two classes whose first score is zero.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "model/families/family_registry.hpp"

namespace fastfit {
namespace {

class CrossEntropy : public Family {
 public:
  CrossEntropy(Index outputs, double curvature)
      : Family({.outputs = outputs,
                .curvature = curvature,
                .cost = 12,
                .value_is_excess = true,
                .fits_exactly = false,
                .saturates = true,
                .separated_loss = 0.99 * std::numbers::ln2},
               {.zero_or_one = outputs == 1}) {}

  const double* means(VectorSet<const double> z, Index rows, bool logarithms,
                      double* scratch) const override {
    kernels().probabilities(z, rows, logarithms, scratch);
    return scratch;
  }
};

struct Logistic final : CrossEntropy {
  explicit Logistic(const FamilyName::Parameters& /*given*/) : CrossEntropy(1, 0.25) {}

  void evaluate(const LossBlock& block) const override { kernels().logistic_loss(block); }
  Index implied_scores() const override { return 1; }
  Start start(const TargetSample& sample) const override {
    const double ones = std::accumulate(sample.sorted.begin(), sample.sorted.end(), 0.0);
    const double zeros = std::ssize(sample.sorted) - ones;
    const double offset = std::accumulate(sample.offsets.begin(), sample.offsets.end(), 0.0) /
                          std::ssize(sample.sorted);
    return {{std::log((ones + 0.5) / (zeros + 0.5)) - offset}, traits.curvature};
  }
};

struct Multinomial final : CrossEntropy {
  explicit Multinomial(const FamilyName::Parameters& given)
      : CrossEntropy(static_cast<Index>(given.at("classes")), 0.5 / given.at("classes")) {}

  void evaluate(const LossBlock& block) const override {
    kernels().multinomial_loss(block, traits.outputs);
  }
  Start start(const TargetSample& sample) const override {
    Vector constants(traits.outputs);
    for (Index k = 0; k < traits.outputs; ++k) {
      const auto count =
          std::ssize(std::ranges::equal_range(sample.sorted, static_cast<double>(k)));
      constants[k] = std::log((count + 0.5) * traits.outputs / std::ssize(sample.sorted));
    }
    return {constants, traits.curvature};
  }
};

const bool kLogistic = register_family<Logistic>("logistic");
const bool kMultinomial = register_family<Multinomial>("multinomial", {"classes"});

}  // namespace
}  // namespace fastfit
