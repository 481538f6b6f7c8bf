// ln Σ e^(z_k) − z_y, for y in 0 … classes − 1.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "model/families/family_registry.hpp"

namespace fastfit {
namespace {

class Multinomial final : public Family {
 public:
  explicit Multinomial(const FamilyName::Parameters& given)
      : Family({.outputs = static_cast<Index>(given.at("classes")),
                .curvature = 0.5 / given.at("classes"),
                .cost = 12,
                .value_is_excess = true,
                .fits_exactly = false,
                .saturates = true,
                .separated_loss = 0.99 * std::numbers::ln2}) {}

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

  const double* means(VectorSet<const double> z, Index rows, bool logarithms,
                      double* scratch) const override {
    kernels().probabilities(z, rows, logarithms, scratch);
    return scratch;
  }
};

const bool kMultinomial = register_family<Multinomial>("multinomial", {"classes"});

}  // namespace
}  // namespace fastfit
