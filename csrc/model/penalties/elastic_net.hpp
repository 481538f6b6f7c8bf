// Σ factor·(l1·|w| + ½·l2·w²), and what may be added to it: bounds, ridge blocks, and an L1 part
// that is by group or concave.
#pragma once

#include <optional>
#include <vector>

#include "model/penalties/concave_penalty.hpp"

namespace fastfit {

// The first three have an entry for each column of X, or are empty.
struct NetOptions {
  Vector factors = {};
  std::vector<Interval> bounds = {};
  // Numbers from zero. A group has l1·√size·‖factor∘w‖, over its coefficients in all outputs.
  std::vector<Index> groups = {};
  std::vector<RidgeBlock> ridge_blocks = {};
  std::optional<Concavity> concavity = std::nullopt;  // Not with groups.
};

class ElasticNet final : public PenaltyForm {
 public:
  explicit ElasticNet(NetOptions options = {});

  std::unique_ptr<Penalty> at(Strength strength, const Coordinates& coordinates) const override;
  double ridge_factor(Index column) const override {
    return options_.factors.empty() ? 1 : options_.factors.at(column);
  }
  double block_diagonal(Index column) const override;
  Interval bounds(Index column) const override {
    return options_.bounds.empty() ? Interval() : options_.bounds.at(column);
  }

 private:
  SeparablePenalty separable_at(Strength strength, const Coordinates& coordinates) const;
  std::vector<std::vector<Index>> grouped_variables(const Vector& l1,
                                                    const Coordinates& coordinates) const;

  NetOptions options_;
  Vector root_sizes_;  // Of the groups.
};

}  // namespace fastfit
