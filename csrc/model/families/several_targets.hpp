// ½·Σ (z_k − y_k)² over several outputs, each with a target of its own. The objective takes the
// targets off the scores, so this sees only the residuals.
#pragma once

#include <algorithm>

#include "model/families/family.hpp"

namespace fastfit {

class SeveralTargets final : public Family {
 public:
  explicit SeveralTargets(Index targets)
      : Family({.outputs = targets,
                .of_residual = true,
                .is_quadratic = true,
                .value_is_excess = true}) {}

  void evaluate(const LossBlock& block) const override {
    const Index rows = padded(block.rows);
    std::fill_n(block.value, rows, 0.0);
    for (Index first = 0; first < traits.outputs * block.stride; first += block.stride) {
      const double* residuals = block.z + first;
      for (Index i = 0; i < rows; ++i) block.value[i] += square(residuals[i]) / 2;
      std::copy_n(residuals, rows, block.gradient + first);
      std::fill_n(block.curvature + first, rows, 1.0);
    }
  }
};

// Whether the outputs are classes, whose scores count only by their differences.
inline bool has_classes(const LossTraits& loss) {
  return loss.outputs > 1 && !loss.is_quadratic;
}

}  // namespace fastfit
