#include "model/penalties/group_penalty.hpp"

#include <utility>

#include "linalg/entries.hpp"

namespace fastfit {
namespace {

std::vector<Group> groups_of(const Vector& l1, std::vector<std::vector<Index>> sets) {
  std::vector<Group> groups;
  groups.reserve(sets.size());
  for (std::vector<Index>& variables : sets) {
    Vector weights = entries_at(l1, variables);
    const double level = largest_magnitude(weights);
    for (double& weight : weights) weight = std::max(weight / level, 1e-100);
    groups.push_back({std::move(variables), std::move(weights), level});
  }
  return groups;
}

SeparablePenalty without_groups(const SeparablePenalty& net, const std::vector<Group>& groups) {
  Vector l1 = net.l1();
  for (const Group& group : groups) {
    for (const Index j : group.variables) l1[j] = 0;
  }
  return {net.strength(), std::move(l1), net.ridge(), net.all_bounds(), net.ridge_blocks()};
}

}  // namespace

double Group::length(std::span<const double> x) const {
  double squares = 0;
  for (Index i = 0; i < std::ssize(variables); ++i) squares += square(weights[i] * x[variables[i]]);
  return std::sqrt(squares);
}

GroupPenalty::GroupPenalty(SeparablePenalty net, std::vector<std::vector<Index>> sets)
    : Penalty(net.ridge(), net.ridge_blocks()),
      net_(std::move(net)),
      groups_(groups_of(net_.l1(), std::move(sets))),
      singles_(without_groups(net_, groups_)) {
  for (Index j = 0; j < std::ssize(ridge_); ++j) {
    if (singles_.l1()[j] == net_.l1()[j]) ungrouped_.push_back(j);
  }
}

std::span<const Group> GroupPenalty::groups_in(Range blocks) const {
  const Index end = std::min(blocks.end, std::ssize(groups_));
  return std::span(groups_).first(end).subspan(std::min(blocks.begin, end));
}

std::span<const Index> GroupPenalty::ungrouped_in(Range blocks) const {
  const bool has_last = blocks.size() > 0 && blocks.end > std::ssize(groups_);
  return std::span(ungrouped_).first(has_last ? ungrouped_.size() : 0);
}

double GroupPenalty::dual_norm(const Group& group, std::span<const double> gradient) const {
  double squares = 0;
  for (Index i = 0; i < std::ssize(group.variables); ++i) {
    const Index j = group.variables[i];
    squares += square(net_.descent(j, gradient[j]) / group.weights[i]);
  }
  return std::sqrt(squares);
}

double GroupPenalty::block_value(Range blocks, std::span<const double> x) const {
  double total = 0;
  for (const Group& group : groups_in(blocks)) total += group.level * group.length(x);
  for (const Index j : ungrouped_in(blocks)) total += x[j] == 0 ? 0 : net_.l1()[j] * std::abs(x[j]);
  return total;
}

double GroupPenalty::rise(std::span<const double> from, std::span<const double> to) const {
  double total = 0;
  for (const Group& group : groups_) {
    double of_squares = 0;
    for (Index i = 0; i < std::ssize(group.variables); ++i) {
      const Index j = group.variables[i];
      of_squares += square(group.weights[i]) * (to[j] - from[j]) * (to[j] + from[j]);
    }
    if (of_squares != 0)
      total += group.level * of_squares / (group.length(from) + group.length(to));
  }
  for (const Index j : ungrouped_) {
    if (to[j] != from[j]) total += net_.l1()[j] * (std::abs(to[j]) - std::abs(from[j]));
  }
  return total;
}

// If the result has the length t, each of its variables is z·t / (t + step·level·weight²), within
// its bounds. Those make a length whose ratio to t falls as t grows, and the search is for a ratio
// of one. The inverse ratio is nearly linear in t, and exactly so for equal steps and weights.
void GroupPenalty::shrink(const Group& group, std::span<const double> steps,
                          std::span<double> x) const {
  const Index size = std::ssize(group.variables);
  const auto resistance = [&](Index i) {
    return steps[group.variables[i]] * group.level * square(group.weights[i]);
  };
  double low = 0;
  double high = 0;
  double ratio_at_zero = 0;
  for (Index i = 0; i < size; ++i) {
    const Index j = group.variables[i];
    const double kept = net_.bounds(j).clamp(x[j]);
    low += square(group.weights[i] * net_.bounds(j).clamp(0));
    high += square(group.weights[i] * kept);
    if (kept != 0) ratio_at_zero += square(group.weights[i] * x[j] / resistance(i));
  }
  if (low == 0 && ratio_at_zero <= 1) {
    for (const Index j : group.variables) x[j] = 0;
    return;
  }
  low = std::sqrt(low);
  high = std::sqrt(high);
  double t = high;
  for (int tries = 0; tries < 100; ++tries) {
    double squares = 0;
    double fall = 0;  // Half the rate at which `squares` falls as t grows.
    for (Index i = 0; i < size; ++i) {
      const Index j = group.variables[i];
      const double unbounded = x[j] * t / (t + resistance(i));
      const double value = net_.bounds(j).clamp(unbounded);
      const double term = square(group.weights[i] * value / t);
      squares += term;
      fall += term / (value == unbounded ? t + resistance(i) : t);
    }
    const double ratio = std::sqrt(squares);
    (ratio > 1 ? low : high) = t;
    if (std::abs(ratio - 1) <= 1e-15 || high - low <= 1e-15 * high) break;
    const double next = t + (ratio - 1) * squares / fall;
    t = next > low && next < high ? next : low > 0 ? std::sqrt(low * high) : high / 16;
  }
  for (Index i = 0; i < size; ++i) {
    const Index j = group.variables[i];
    x[j] = net_.bounds(j).clamp(x[j] * t / (t + resistance(i)));
  }
}

void GroupPenalty::prox(Range blocks, std::span<const double> steps, std::span<double> x) const {
  for (const Group& group : groups_in(blocks)) shrink(group, steps, x);
  for (const Index j : ungrouped_in(blocks)) x[j] = net_.shrunk(j, x[j], steps[j]);
}

void GroupPenalty::prox(std::span<const double> steps, std::span<double> x) const {
  prox(all_blocks(), steps, x);
}

void GroupPenalty::prox(Range blocks, double step, std::span<double> x) const {
  if (step > 0) return prox(blocks, Vector(x.size(), step), x);
  for (const Group& group : groups_in(blocks)) {
    for (const Index j : group.variables) x[j] = net_.bounds(j).clamp(x[j]);
  }
  for (const Index j : ungrouped_in(blocks)) x[j] = net_.bounds(j).clamp(x[j]);
}

void GroupPenalty::add_subgradient(const Group& group, std::span<const double> x,
                                   std::span<double> gradient) const {
  const double length = group.length(x);
  const double gradient_norm = length > 0 ? 0 : dual_norm(group, gradient);
  for (Index i = 0; i < std::ssize(group.variables); ++i) {
    const Index j = group.variables[i];
    if (length > 0) {
      gradient[j] += group.level * (square(group.weights[i]) * x[j] / length);
    } else {
      gradient[j] *= gradient_norm > group.level ? 1 - group.level / gradient_norm : 0;
    }
    gradient[j] = net_.violation(j, x[j], gradient[j], 0);
  }
}

void GroupPenalty::add_subgradient(Range blocks, std::span<const double> x,
                                   std::span<double> gradient) const {
  for (const Group& group : groups_in(blocks)) add_subgradient(group, x, gradient);
  for (const Index j : ungrouped_in(blocks)) gradient[j] = net_.violation(j, x[j], gradient[j]);
}

std::unique_ptr<SeparablePenalty> GroupPenalty::majorant(std::span<const double> x) const {
  Vector ridge = ridge_;
  std::vector<Interval> bounds = net_.all_bounds();
  bounds.resize(x.size());
  for (const Group& group : groups_) {
    const double length = group.length(x);
    for (Index i = 0; i < std::ssize(group.variables); ++i) {
      if (length > 0) {
        ridge[group.variables[i]] += group.level * square(group.weights[i]) / length;
      } else {
        bounds[group.variables[i]] = {0, 0};
      }
    }
  }
  return std::make_unique<SeparablePenalty>(net_.strength(), singles_.l1(), std::move(ridge),
                                            std::move(bounds), ridge_blocks_);
}

}  // namespace fastfit
