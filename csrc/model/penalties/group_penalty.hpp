// An elastic net in which some sets of variables have ‖l1∘x‖₂ in place of Σ l1·|x|, so that each
// set leaves zero, or stays there, as a whole. Bounds hold within a group too.
#pragma once

#include <vector>

#include "model/penalties/separable_penalty.hpp"

namespace fastfit {

// Its term is level·‖weights∘x‖. The largest weight is one, so that no square overflows.
struct Group {
  std::vector<Index> variables;
  Vector weights;
  double level;

  // ‖weights∘x‖, of a whole point.
  double length(std::span<const double> x) const;
};

class GroupPenalty final : public Penalty {
 public:
  // Each set has variables with an L1 weight in `net`.
  GroupPenalty(SeparablePenalty net, std::vector<std::vector<Index>> sets);

  const std::vector<Group>& groups() const { return groups_; }

  // All but the groups' terms.
  const SeparablePenalty& singles() const { return singles_; }

  // Of the smooth part's gradient, less the entries that only press a variable against a bound at
  // zero. A group at zero stays there while this is at most its level.
  double dual_norm(const Group& group, std::span<const double> gradient) const;

  // As prox(), with a step for each variable.
  void prox(std::span<const double> steps, std::span<double> x) const;

  // The change in kinked_value(), without the cancellation of a difference.
  double rise(std::span<const double> from, std::span<const double> to) const;

  // The blocks are the groups, and then one of all other variables.
  Range all_blocks() const override { return {0, std::ssize(groups_) + 1}; }
  double block_value(Range blocks, std::span<const double> x) const override;
  void prox(Range blocks, double step, std::span<double> x) const override;
  void add_subgradient(Range blocks, std::span<const double> x,
                       std::span<double> gradient) const override;
  bool holds_back(Index j, double x) const override { return net_.holds_back(j, x); }
  double l1_weight(Index j, double /*x*/) const override { return net_.l1()[j]; }
  const SeparablePenalty* elastic_net() const override { return &net_; }
  // A ridge on each group that is in use. The others are held at zero.
  std::unique_ptr<SeparablePenalty> majorant(std::span<const double> x) const override;
  const GroupPenalty* grouped() const override { return this; }

  // The variables that are in no group.
  const std::vector<Index>& ungrouped() const { return ungrouped_; }

 private:
  void prox(Range blocks, std::span<const double> steps, std::span<double> x) const;
  void shrink(const Group& group, std::span<const double> steps, std::span<double> x) const;
  void add_subgradient(const Group& group, std::span<const double> x,
                       std::span<double> gradient) const;
  std::span<const Group> groups_in(Range blocks) const;
  std::span<const Index> ungrouped_in(Range blocks) const;

  SeparablePenalty net_;
  std::vector<Group> groups_;
  SeparablePenalty singles_;
  std::vector<Index> ungrouped_;
};

}  // namespace fastfit
