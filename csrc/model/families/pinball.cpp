// above·r for r = y − z > 0, and below·|r| otherwise.
#include "model/families/family_registry.hpp"

namespace fastfit {
namespace {

class PinballFamily : public Family {
 public:
  explicit PinballFamily(Pinball slopes)
      : Family({.curvature = 0, .has_curvature = false, .of_residual = true, .pinball = slopes}),
        slopes_(slopes) {}

  void evaluate(const LossBlock& block) const override {
    kernels().pinball_loss(block, slopes_.above, slopes_.below);
  }
  Start start(const TargetSample& sample) const override {
    return {{sample.quantile(slopes_.above / (slopes_.above + slopes_.below))}, 0};
  }

 private:
  Pinball slopes_;
};

struct Quantile final : PinballFamily {
  explicit Quantile(const FamilyName::Parameters& given)
      : PinballFamily({given.at("quantile"), 1 - given.at("quantile")}) {}
};

struct Absolute final : PinballFamily {
  explicit Absolute(const FamilyName::Parameters& /*given*/) : PinballFamily({1, 1}) {}
};

const bool kQuantile = register_family<Quantile>("quantile", {"quantile"});
const bool kAbsolute = register_family<Absolute>("absolute");

}  // namespace
}  // namespace fastfit
