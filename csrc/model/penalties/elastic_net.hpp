// Σ factor·(l1·|w| + ½·l2·w²), with optional bounds w ≥ 0.
#pragma once

#include "model/penalties/separable_penalty.hpp"

namespace fastfit {

class ElasticNet final : public PenaltyForm {
 public:
  // `factors` has one for each column of X, or is empty for ones.
  explicit ElasticNet(Vector factors = {}, bool positive = false)
      : factors_(std::move(factors)), positive_(positive) {}

  double ridge_factor(Index column) const override {
    return factors_.empty() ? 1 : factors_.at(column);
  }

  std::unique_ptr<Penalty> at(Strength strength, const Coordinates& coordinates) const override {
    Vector l1(coordinates.size());
    Vector ridge(coordinates.size());
    std::vector<char> positive(coordinates.size());
    for (Index j = 0; j < coordinates.features(); ++j) {
      const double factor = ridge_factor(coordinates.original_column(j));
      const double unit = coordinates.penalty_unit(j);
      for (Index at = j; at < coordinates.size(); at += coordinates.stride()) {
        l1[at] = std::min(strength.l1 * (factor * unit), 1e300);
        ridge[at] = strength.l2 * factor * unit * unit;
        positive[at] = static_cast<char>(positive_);
      }
    }
    return std::make_unique<SeparablePenalty>(strength, std::move(l1), std::move(ridge),
                                              std::move(positive));
  }

 private:
  Vector factors_;
  bool positive_;
};

}  // namespace fastfit
