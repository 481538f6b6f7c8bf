// ½r² up to |r| = delta and linear beyond, for r = y − z. The squared loss has an infinite delta.
#include <cmath>

#include "model/families/family_registry.hpp"

namespace fastfit {
namespace {

class Huber : public Family {
 public:
  explicit Huber(const FamilyName::Parameters& given) : Huber(given.at("delta")) {}
  explicit Huber(double delta)
      : Family({.of_residual = true,
                .is_quadratic = std::isinf(delta),
                .value_is_excess = std::isinf(delta)}),
        delta_(delta) {}

  void evaluate(const LossBlock& block) const override { kernels().huber_loss(block, delta_); }
  Start start(const TargetSample& sample) const override { return {{sample.quantile(0.5)}, 1}; }

 private:
  double delta_;
};

struct Squared final : Huber {
  explicit Squared(const FamilyName::Parameters& /*given*/) : Huber(INFINITY) {}
};

const bool kHuber = register_family<Huber>("huber", {"delta"});
const bool kSquared = register_family<Squared>("squared");

}  // namespace
}  // namespace fastfit
