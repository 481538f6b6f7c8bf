#include "model/loss.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "design/column.hpp"

namespace fastfit {
namespace {

double quantile_of(std::span<const double> sorted, double level) {
  return sorted[std::min(static_cast<Index>(level * std::ssize(sorted)), std::ssize(sorted) - 1)];
}

class HuberLoss final : public Loss {
 public:
  explicit HuberLoss(double delta)
      : Loss({.of_residual = true, .is_squared = std::isinf(delta), .huber_delta = delta}),
        delta_(delta) {}

  void evaluate(const LossBlock& block) const override { kernels().huber_loss(block, delta_); }
  Vector start(std::span<const double> sorted) const override { return {quantile_of(sorted, 0.5)}; }

 private:
  double delta_;
};

class PinballLoss final : public Loss {
 public:
  PinballLoss(double above, double below)
      : Loss({.curvature = 0,
              .has_curvature = false,
              .of_residual = true,
              .pinball = Pinball{above, below}}),
        above_(above),
        below_(below) {}

  void evaluate(const LossBlock& block) const override {
    kernels().pinball_loss(block, above_, below_);
  }
  Vector start(std::span<const double> sorted) const override {
    return {quantile_of(sorted, above_ / (above_ + below_))};
  }

 private:
  double above_;
  double below_;
};

class LogisticLoss final : public Loss {
 public:
  LogisticLoss() : Loss({.curvature = 0.25, .is_cross_entropy = true}) {}

  void evaluate(const LossBlock& block) const override { kernels().logistic_loss(block); }
  Vector start(std::span<const double> sorted) const override {
    const double ones = std::accumulate(sorted.begin(), sorted.end(), 0.0);
    return {std::log((ones + 0.5) / (std::ssize(sorted) - ones + 0.5))};
  }
};

class MultinomialLoss final : public Loss {
 public:
  explicit MultinomialLoss(Index classes)
      : Loss({.outputs = classes, .curvature = 0.5 / classes, .is_cross_entropy = true}) {}

  void evaluate(const LossBlock& block) const override {
    kernels().multinomial_loss(block, traits.outputs);
  }
  Vector start(std::span<const double> sorted) const override {
    Vector constants(traits.outputs);
    for (Index k = 0; k < traits.outputs; ++k) {
      const auto count = std::ssize(std::ranges::equal_range(sorted, static_cast<double>(k)));
      constants[k] = std::log((count + 0.5) * traits.outputs / std::ssize(sorted));
    }
    return constants;
  }
};

class DifferencedLoss final : public Loss {
 public:
  explicit DifferencedLoss(const Loss& loss) : Loss(loss.traits), loss_(loss) {}

  void evaluate(const LossBlock& block) const override {
    Vector nudged(block.z, block.z + padded(block.rows));
    Vector gradient(nudged.size());
    // About √eps, which balances the difference's rounding with its truncation.
    for (double& z : nudged) z += 1e-8 * (1 + std::abs(z));
    loss_.evaluate({block.y, nudged.data(), block.value, gradient.data(), block.curvature,
                    block.rows, block.stride});
    loss_.evaluate(block);
    for (Index i = 0; i < block.rows; ++i)
      block.curvature[i] = (gradient[i] - block.gradient[i]) / (nudged[i] - block.z[i]);
  }

 private:
  const Loss& loss_;
};

}  // namespace

std::unique_ptr<Loss> huber_loss(double delta) {
  return std::make_unique<HuberLoss>(delta);
}

std::unique_ptr<Loss> pinball_loss(double above, double below) {
  return std::make_unique<PinballLoss>(above, below);
}

std::unique_ptr<Loss> logistic_loss() {
  return std::make_unique<LogisticLoss>();
}

std::unique_ptr<Loss> multinomial_loss(Index classes) {
  return std::make_unique<MultinomialLoss>(classes);
}

std::unique_ptr<Loss> with_differenced_curvature(const Loss& loss) {
  return std::make_unique<DifferencedLoss>(loss);
}

}  // namespace fastfit
