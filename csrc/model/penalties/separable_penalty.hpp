// Σ l1·|x| and the quadratic part, with a lower and an upper bound for each variable: a penalty
// whose blocks are single variables. The active-set step and the linear program work on nothing
// else.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "model/penalties/penalty.hpp"

namespace fastfit {

// A stretch between two of a variable's kinks, on which its L1 term is linear.
struct Piece : Interval {
  double slope = 0;
};

class SeparablePenalty final : public Penalty {
 public:
  // `bounds` is empty if no variable has one.
  SeparablePenalty(Strength strength, Vector l1, Vector ridge, std::vector<Interval> bounds = {},
                   RidgeBlocks ridge_blocks = {});

  Strength strength() const { return strength_; }
  const Vector& l1() const { return l1_; }
  const std::vector<Interval>& all_bounds() const { return bounds_; }
  Interval bounds(Index j) const { return bounds_.empty() ? Interval() : bounds_[j]; }

  // A bound is a kink too.
  bool has_kinks() const { return strength_.l1 > 0 || !bounds_.empty(); }
  bool has_kink(Index j) const { return l1_[j] > 0 || bounds(j).is_bounded(); }
  bool is_at_bound(Index j, double x) const {
    return !bounds_.empty() && (x <= bounds_[j].low || x >= bounds_[j].high);
  }
  bool is_at_kink(Index j, double x) const { return (x == 0 && l1_[j] > 0) || is_at_bound(j, x); }

  // The one that holds x. At zero, the sign of `side` chooses.
  Piece piece(Index j, double x, double side = 0) const {
    const auto [low, high] = bounds(j);
    if (l1_[j] == 0) return {{low, high}, 0};
    if ((x != 0 ? x : side) > 0) return {{std::max(low, 0.0), high}, l1_[j]};
    return {{low, std::min(high, 0.0)}, -l1_[j]};
  }

  // How steeply the smooth part falls, as the variable leaves the value nearest zero in a direction
  // that its bounds allow.
  double descent(Index j, double gradient) const {
    if (bounds_.empty()) return std::abs(gradient);
    const Interval own = bounds_[j];
    return own.end(-gradient) == own.clamp(0) ? 0 : std::abs(gradient);
  }

  // prox() and violations() for one variable.
  double shrunk(Index j, double value, double step) const {
    const double threshold = step * l1_[j];
    const double unbounded =
        value > threshold ? value - threshold : std::min(value + threshold, 0.0);
    return bounds_.empty() ? unbounded : bounds_[j].clamp(unbounded);
  }
  double violation(Index j, double x, double gradient) const {
    return violation(j, x, gradient, l1_[j]);
  }
  // The same under another weight of the L1 term.
  double violation(Index j, double x, double gradient, double l1) const {
    const double unbounded =
        gradient + (x == 0 ? std::clamp(-gradient, -l1, l1) : std::copysign(l1, x));
    if (bounds_.empty()) return unbounded;
    return (unbounded > 0 ? x <= bounds_[j].low : x >= bounds_[j].high) ? 0 : unbounded;
  }

  // x + step·direction within the bounds. A whole step that was aimed at a bound ends exactly
  // there.
  Vector moved(const Vector& x, double step, const Vector& direction) const;

  // See Interval::snap.
  void snap(std::span<double> x) const;

  Range all_blocks() const override { return {0, has_kinks() ? std::ssize(l1_) : 0}; }
  double block_value(Range blocks, std::span<const double> x) const override;
  void prox(Range blocks, double step, std::span<double> x) const override;
  void add_subgradient(Range blocks, std::span<const double> x,
                       std::span<double> gradient) const override;
  bool holds_back(Index j, double x) const override;
  double l1_weight(Index j, double /*x*/) const override { return l1_[j]; }
  const SeparablePenalty* elastic_net() const override { return this; }
  std::unique_ptr<SeparablePenalty> majorant(std::span<const double> x) const override;
  const SeparablePenalty* separable() const override { return this; }

 private:
  Strength strength_;
  Vector l1_;
  std::vector<Interval> bounds_;
};

// Both throw std::invalid_argument for a penalty of another kind.
const SeparablePenalty& require_separable(const Penalty& penalty);
const SeparablePenalty& elastic_net_of(const Penalty& penalty);

}  // namespace fastfit
