// A loss of one row's target y and predictions z. It sees blocks of rows, and never X.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "runtime/memory.hpp"
#include "simd/kernels.hpp"

namespace fastfit {

// The slopes of a pinball loss, for y above and below the prediction.
struct Pinball {
  double above;
  double below;
};

struct LossTraits {
  Index outputs = 1;
  double curvature = 1;  // The typical second derivative; zero for a piecewise linear loss.
  bool has_curvature = true;
  bool of_residual = false;  // Depends on y − z alone, so y may be shifted.
  bool is_squared = false;
  bool is_cross_entropy = false;
  bool in_host = false;  // Calls the host: one thread, and large blocks.
  std::optional<double> huber_delta = std::nullopt;
  std::optional<Pinball> pinball = std::nullopt;
};

class Loss {
 public:
  explicit Loss(LossTraits loss_traits) : traits(loss_traits) {}
  virtual ~Loss() = default;

  // Fills in each row's value, gradient and curvature. With several outputs, `curvature` gets the
  // vector p for which the second derivative is diag(p) − p·pᵀ.
  virtual void evaluate(const LossBlock& block) const = 0;

  // About the best constant predictions for a sample of targets, in ascending order.
  virtual Vector start(std::span<const double> /*sorted*/) const { return Vector(traits.outputs); }

  const LossTraits traits;
};

// ½r² up to |r| = delta, and linear beyond. An infinite delta gives the squared loss.
std::unique_ptr<Loss> huber_loss(double delta);

// above·r for r = y − z > 0, and below·|r| otherwise.
std::unique_ptr<Loss> pinball_loss(double above, double below);

// ln(1 + e^z) − y·z.
std::unique_ptr<Loss> logistic_loss();

// ln Σ e^(z_k) − z_y, for y in 0 … classes − 1.
std::unique_ptr<Loss> multinomial_loss(Index classes);

// A smooth loss of one output that gives no second derivative, with one from differences of its
// first. Keeps a reference.
std::unique_ptr<Loss> with_differenced_curvature(const Loss& loss);

}  // namespace fastfit
