#include "model/penalties/elastic_net.hpp"

#include <stdexcept>
#include <utility>

#include "model/penalties/group_penalty.hpp"

namespace fastfit {

ElasticNet::ElasticNet(NetOptions options)
    : PenaltyForm({.has_bounds = !options.bounds.empty(),
                   .has_groups = !options.groups.empty(),
                   .has_ridge_blocks = !options.ridge_blocks.empty(),
                   .is_concave = options.concavity.has_value()}),
      options_(std::move(options)),
      root_sizes_(options_.groups.size()) {
  if (traits.has_groups && traits.is_concave)
    throw std::invalid_argument("a concave penalty has no groups");
  for (const Index group : options_.groups) ++root_sizes_.at(group);
  for (double& size : root_sizes_) size = std::sqrt(size);
}

double ElasticNet::block_diagonal(Index column) const {
  double total = 0;
  for (const RidgeBlock& block : options_.ridge_blocks) {
    if (block.has(column)) total += block.matrix(column - block.first, column - block.first);
  }
  return total;
}

SeparablePenalty ElasticNet::separable_at(Strength strength, const Coordinates& coordinates) const {
  Vector l1(coordinates.size());
  Vector ridge(coordinates.size());
  std::vector<Interval> limits(traits.has_bounds ? coordinates.size() : 0);
  for (Index j = 0; j < coordinates.features(); ++j) {
    const Index column = coordinates.original_column(j);
    const double factor = ridge_factor(column);
    const double unit = coordinates.penalty_unit(j);
    const double root_size = traits.has_groups ? root_sizes_[options_.groups.at(column)] : 1;
    double weight = std::min(strength.l1 * (factor * unit * root_size), kProhibitive);
    Interval own;
    // A constant column's variable stays at zero. The driver puts its coefficient within bounds.
    if (traits.has_bounds && coordinates.is_free(j)) {
      const auto [low, high] = bounds(column);
      own = {low / coordinates.inverse_unit(j), high / coordinates.inverse_unit(j)};
      // Such a term would leave no digit of the objective to the loss.
      if (strength.l1 == kProhibitive && weight > 0 && own.clamp(0) != 0) {
        own = {own.clamp(0), own.clamp(0)};
        weight = 0;
      }
    }
    for (Index at = j; at < coordinates.size(); at += coordinates.stride()) {
      l1[at] = weight;
      ridge[at] = strength.l2 * factor * unit * unit;
      if (traits.has_bounds) limits[at] = own;
    }
  }
  return {strength, std::move(l1), std::move(ridge), std::move(limits),
          RidgeBlocks(options_.ridge_blocks, strength.blocks, coordinates)};
}

// A group with one penalised variable is an ordinary L1 term.
std::vector<std::vector<Index>> ElasticNet::grouped_variables(
    const Vector& l1, const Coordinates& coordinates) const {
  std::vector<std::pair<Index, Index>> members;
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (l1[j] > 0) members.emplace_back(options_.groups[coordinates.original_column(j)], j);
  }
  std::ranges::sort(members);
  std::vector<std::vector<Index>> sets;
  for (Index m = 0; m < std::ssize(members); ++m) {
    if (m == 0 || members[m].first != members[m - 1].first) sets.emplace_back();
    for (Index at = members[m].second; at < coordinates.size(); at += coordinates.stride())
      sets.back().push_back(at);
  }
  std::erase_if(sets, [](const std::vector<Index>& set) { return set.size() == 1; });
  return sets;
}

std::unique_ptr<Penalty> ElasticNet::at(Strength strength, const Coordinates& coordinates) const {
  SeparablePenalty net = separable_at(strength, coordinates);
  // At these two strengths, every shape of the L1 part has the same solution.
  const bool has_shape = strength.l1 > 0 && strength.l1 < kProhibitive;
  if (traits.has_groups) {
    std::vector<std::vector<Index>> sets;
    if (has_shape) sets = grouped_variables(net.l1(), coordinates);
    return std::make_unique<GroupPenalty>(std::move(net), std::move(sets));
  }
  if (options_.concavity && has_shape)
    return std::make_unique<ConcavePenalty>(std::move(net), *options_.concavity, coordinates);
  return std::make_unique<SeparablePenalty>(std::move(net));
}

}  // namespace fastfit
