// Σ l1·|x| + ½·ridge·x², with optional bounds x ≥ 0: a penalty whose blocks are single variables.
// Coordinate descent, the active-set step and the linear program work on nothing else.
#pragma once

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "model/penalties/penalty.hpp"

namespace fastfit {

class SeparablePenalty final : public Penalty {
 public:
  SeparablePenalty(Strength strength, Vector l1, Vector ridge, std::vector<char> positive)
      : Penalty(std::move(ridge)),
        strength_(strength),
        l1_(std::move(l1)),
        positive_(std::move(positive)),
        has_kinks_(strength.l1 > 0 || std::ranges::count(positive_, 1) > 0) {}

  Strength strength() const { return strength_; }
  const Vector& l1() const { return l1_; }
  bool is_positive(Index j) const { return positive_[j]; }
  bool has_kink(Index j) const { return l1_[j] > 0 || positive_[j]; }
  bool has_kinks() const { return has_kinks_; }

  // prox() and violations() for one variable.
  double shrunk(Index j, double value, double step) const {
    const double threshold = step * l1_[j];
    return value > threshold || positive_[j] ? std::max(value - threshold, 0.0)
                                             : std::min(value + threshold, 0.0);
  }
  double violation(Index j, double x, double gradient) const {
    return x == 0 ? -shrunk(j, -gradient, 1) : gradient + std::copysign(l1_[j], x);
  }

  Range all_blocks() const override { return {0, has_kinks_ ? std::ssize(l1_) : 0}; }

  double block_value(Range blocks, std::span<const double> x) const override {
    double total = 0;
    for (Index j = blocks.begin; j < blocks.end; ++j)
      total += x[j] == 0 ? 0 : l1_[j] * std::abs(x[j]);
    return total;
  }

  void prox(Range blocks, double step, std::span<double> x) const override {
    for (Index j = blocks.begin; j < blocks.end; ++j) x[j] = shrunk(j, x[j], step);
  }

  void add_subgradient(Range blocks, std::span<const double> x,
                       std::span<double> gradient) const override {
    for (Index j = blocks.begin; j < blocks.end; ++j) gradient[j] = violation(j, x[j], gradient[j]);
  }

  bool grows_with(Index j) const override { return l1_[j] > 0 || ridge_[j] > 0; }
  const SeparablePenalty* separable() const override { return this; }

 private:
  Strength strength_;
  Vector l1_;
  std::vector<char> positive_;
  bool has_kinks_;
};

inline const SeparablePenalty& require_separable(const Penalty& penalty) {
  if (const SeparablePenalty* separable = penalty.separable()) return *separable;
  throw std::invalid_argument("this solver takes only L1, L2 and positive penalties; use 'prox'");
}

}  // namespace fastfit
