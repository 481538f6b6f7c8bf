// MCP and SCAD: an elastic net whose L1 term loses its slope as a variable grows, so that large
// coefficients are not shrunk. Its tangent is an elastic net with other weights, and the solvers
// fit those in turn.
#pragma once

#include "model/penalties/separable_penalty.hpp"

namespace fastfit {

// The slope falls linearly to zero while a coefficient grows from `begin` to `end` times the L1
// term's strength. MCP has 0 and gamma; SCAD has 1 and gamma.
struct Concavity {
  double begin;
  double end;
};

class ConcavePenalty final : public Penalty {
 public:
  ConcavePenalty(SeparablePenalty net, Concavity concavity, const Coordinates& coordinates);

  Range all_blocks() const override { return net_.all_blocks(); }
  double block_value(Range blocks, std::span<const double> x) const override;
  // Only for a step of zero.
  void prox(Range blocks, double step, std::span<double> x) const override;
  void add_subgradient(Range blocks, std::span<const double> x,
                       std::span<double> gradient) const override;
  bool holds_back(Index j, double x) const override { return net_.holds_back(j, x); }
  double l1_weight(Index j, double x) const override;
  const SeparablePenalty* elastic_net() const override { return &net_; }
  std::unique_ptr<SeparablePenalty> majorant(std::span<const double> x) const override;
  bool is_convex() const override { return false; }

 private:
  SeparablePenalty net_;
  Concavity concavity_;
  Vector per_variable_;  // The coefficient over the strength, for a variable of one.
};

}  // namespace fastfit
