#include "solvers/descent/screening.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "design/passes/products.hpp"
#include "model/penalties/group_penalty.hpp"
#include "solvers/descent/coordinate_descent.hpp"

namespace fastfit {
namespace {

// The penalties that share a working set. One read of X serves about kStrip vectors before
// arithmetic takes over.
std::span<const Strength> first_batch(std::span<const Strength> strengths) {
  Index count = 1;
  while (count < std::min(kStrip, std::ssize(strengths)) &&
         strengths[count].l1 > 0.6 * strengths[0].l1)
    ++count;
  return strengths.first(count);
}

// A set that lacked part of a group could not tell whether the group is at its optimum.
std::vector<Index> with_whole_groups(std::vector<Index> columns, const GroupPenalty& penalty,
                                     const Coordinates& coordinates) {
  std::vector<char> is_chosen(coordinates.size());
  for (const Index j : columns) is_chosen[j] = 1;
  for (const Group& group : penalty.groups()) {
    if (std::ranges::none_of(group.variables, [&](Index j) { return is_chosen[j]; })) continue;
    for (const Index j : group.variables) {
      if (j < coordinates.features() && !is_chosen[j]) columns.push_back(j);
    }
  }
  return columns;
}

}  // namespace

Vector entry_levels(const Coordinates& coordinates, const Penalty& unit_penalty,
                    const Vector& gradient) {
  const SeparablePenalty& unit = elastic_net_of(unit_penalty);
  Vector levels(coordinates.features());
  for (Index k = 0; k < coordinates.outputs(); ++k) {
    for (Index j = 0; j < coordinates.features(); ++j) {
      const double descent = unit.descent(j, gradient[k * coordinates.stride() + j]);
      const double unpenalised = coordinates.inverse_unit(j) > 0 ? INFINITY : 0;
      levels[j] = std::max(levels[j], unit.l1()[j] > 0 ? descent / unit.l1()[j] : unpenalised);
    }
  }
  if (const GroupPenalty* grouped = unit_penalty.grouped()) {
    for (const Group& group : grouped->groups()) {
      const double level = grouped->dual_norm(group, gradient) / group.level;
      for (const Index j : group.variables) {
        if (j < coordinates.features()) levels[j] = level;
      }
    }
  }
  return levels;
}

Screening::Screening(const Task& task, const Coordinates& coordinates, Vector start)
    : data_(task.source.required_rows()),
      coordinates_(coordinates),
      task_(task),
      unit_(task.penalty.at({1, 0}, coordinates)),
      x_(std::move(start)),
      loss_at_x_(LinearObjective(data_, coordinates, task.family).evaluate(x_, 1)),
      wanted_(coordinates.features()) {}

// The support, and as many columns again whose gradients are largest now or, going by their trend,
// will be at the batch's last penalty. The strong rule leaves out those that cannot get there.
std::vector<Index> Screening::choose_columns(double l1, double last_l1) const {
  Vector levels = entry_levels(coordinates_, *unit_, loss_at_x_.gradient);
  if (!earlier_gradient_.empty() && earlier_l1_ > l1_at_x_ && earlier_l1_ < 10 * l1_at_x_) {
    const double ahead = (l1_at_x_ - last_l1) / (earlier_l1_ - l1_at_x_);
    const Vector trend =
        moved(loss_at_x_.gradient, ahead, moved(loss_at_x_.gradient, -1, earlier_gradient_));
    const Vector later = entry_levels(coordinates_, *unit_, trend);
    for (Index j = 0; j < std::ssize(levels); ++j)
      levels[j] = std::max(levels[j], later[j] * l1 / std::max(last_l1, l1 / 10));
  }
  std::vector<Index> columns;
  std::vector<Index> candidates;
  for (Index j = 0; j < coordinates_.features(); ++j) {
    // The loss's gradient alone does not show when a coupled column would leave zero.
    bool keep = wanted_[j] || std::isinf(levels[j]) || unit_->ridge_blocks().couples(j);
    for (Index at = j; at < coordinates_.size(); at += coordinates_.stride()) keep |= x_[at] != 0;
    if (keep) {
      columns.push_back(j);
    } else if (levels[j] > std::max(2 * last_l1 - std::max(l1, std::min(l1_at_x_, 2 * l1)), 0.0)) {
      candidates.push_back(j);
    }
  }
  // Each step on groups reads the whole set, so a small one is worth a few more failed checks.
  const Index spare = std::ssize(columns) / (unit_->grouped() ? 3 : 1);
  const Index count = std::min(std::ssize(candidates), spare + 150);
  std::ranges::nth_element(candidates, candidates.begin() + count, [&](Index a, Index b) {
    return std::pair(-levels[a], a) < std::pair(-levels[b], b);
  });
  columns.insert(columns.end(), candidates.begin(), candidates.begin() + count);
  if (columns.empty()) columns.push_back(0);
  if (const GroupPenalty* grouped = unit_->grouped())
    columns = with_whole_groups(std::move(columns), *grouped, coordinates_);
  std::ranges::sort(columns);
  return columns;
}

// Fills `derivatives` with the rows' shares of the loss's, a column for each penalty and output.
std::vector<Screening::Trial> Screening::solve_on(const WorkingSet& set,
                                                  std::span<const Strength> batch,
                                                  const Certificate& certificate,
                                                  const Options& options,
                                                  Matrix& derivatives) const {
  CoordinateDescent solver(set.data(), set.coordinates(), task_, set.restricted(x_));
  Options inner = options;
  inner.callback = nullptr;
  inner.tol = 0.9 * options.tol;  // Room for the rounding of a check that sums in another order.
  std::vector<Trial> trials;
  for (const Strength strength : batch) {
    Result result =
        solver.solve(*task_.penalty.at(strength, set.coordinates()), certificate, inner);
    trials.push_back({std::move(result), solver.evaluation(), {}});
  }

  const Index outputs = coordinates_.outputs();
  const LinearObjective on_rows(set.data(), set.coordinates(), task_.family);
  const double unit_share = 1 / coordinates_.summary().weight;
  derivatives = Matrix(padded(data_.rows()), std::ssize(batch) * outputs);
  for (Index b = 0; b < std::ssize(batch); ++b) {
    on_rows.scan(trials[b].result.x, {{0, data_.rows()}},
                 [&](Index place, const LossBlock& block, const double* w) {
                   for (Index k = 0; k < outputs; ++k) {
                     for (Index i = 0; i < block.rows; ++i) {
                       const double share = (w ? w[i] : 1) * unit_share;
                       if (share > 0)
                         derivatives(place + i, b * outputs + k) =
                             share * block.gradient[k * block.stride + i];
                     }
                   }
                 });
  }
  return trials;
}

// Extends the trials to all columns, in one pass over X.
void Screening::check(std::span<const Strength> batch, const WorkingSet& set,
                      const Matrix& derivatives, std::vector<Trial>& trials) const {
  const Matrix products = project(data_.x, coordinates_.scaling().shift, derivatives);
  parallel_for(std::ssize(trials), [&](Index b) {
    Trial& trial = trials[b];
    trial.result.x = set.extended(trial.result.x);
    trial.loss.gradient.resize(coordinates_.size());
    for (Index k = 0; k < coordinates_.outputs(); ++k) {
      const Index c = b * coordinates_.outputs() + k;
      coordinates_.gradient_from(products.column(c),
                                 kernels().total(derivatives.column(c).data(), data_.rows()),
                                 std::span(trial.loss.gradient).subspan(k * coordinates_.stride()));
    }
    const Vector levels = entry_levels(coordinates_, *unit_, trial.loss.gradient);
    for (Index j = 0; j < std::ssize(levels); ++j) {
      if (levels[j] > batch[b].l1 && !wanted_[j]) trial.violators.push_back(j);
    }
  });
}

// A column that is content at zero adds nothing to the set's own measure.
double Screening::measure(const Trial& trial, Strength strength,
                          const Certificate& certificate) const {
  if (trial.violators.empty()) return trial.result.optimality;
  const LinearObjective objective(data_, coordinates_, task_.family);
  const auto penalty = task_.penalty.at(strength, coordinates_);
  const Problem problem{objective, *penalty, coordinates_, task_.loss, 1};
  return certificate.measure(problem, problem.add_ridge(trial.loss, trial.result.x));
}

Index Screening::solve(std::span<const Strength> strengths, const Certificate& certificate,
                       const Options& options, Index most_columns,
                       const std::function<void(Index, Result)>& report) {
  std::optional<Progress> progress;  // Of the penalty in hand; an iteration is a working set.
  Index next = 0;
  while (next < std::ssize(strengths)) {
    const auto batch = first_batch(strengths.subspan(next));
    const std::vector<Index> columns = choose_columns(batch.front().l1, batch.back().l1);
    if (!progress && std::ssize(columns) > most_columns) break;
    for (const Index j : columns) wanted_[j] = 1;
    const WorkingSet set(data_, coordinates_, columns);
    Matrix derivatives;
    std::vector<Trial> trials = solve_on(set, batch, certificate, options, derivatives);
    check(batch, set, derivatives, trials);

    std::vector<Result> solved;
    bool failed = false;
    for (Index b = 0; b < std::ssize(batch) && !failed; ++b) {
      Trial& trial = trials[b];
      if (!progress) progress.emplace(options).record({}, trial.result.history.front(), 1, false);
      failed = progress->record(trial.result.x, trial.result.objective,
                                measure(trial, batch[b], certificate));
      // If no column outside the set violates the conditions, the inner solver's stop holds.
      if (failed && trial.violators.empty()) {
        progress->result().stop = trial.result.stop;
        failed = false;
      }
      earlier_gradient_ = failed ? Vector() : std::move(loss_at_x_.gradient);
      earlier_l1_ = std::exchange(l1_at_x_, batch[b].l1);
      x_ = std::move(trial.result.x);
      loss_at_x_ = std::move(trial.loss);
      if (failed) continue;
      progress->result().derivative_rms = loss_at_x_.derivative_rms;
      progress->result().gradient = loss_at_x_.gradient;
      solved.push_back(std::move(progress->result()));
      progress.reset();
    }
    parallel_for(std::ssize(solved), [&](Index b) { report(next + b, std::move(solved[b])); });
    next += std::ssize(solved);

    // After a failure the set only grows, so that the search ends. Other penalties than the lasso
    // fail in most batches, so for them any solved strength starts it afresh.
    if (!failed || (!unit_->separable() && !solved.empty())) std::ranges::fill(wanted_, 0);
    for (const Trial& trial : std::span(trials).subspan(solved.size())) {
      for (const Index j : trial.violators) wanted_[j] = 1;
      // The later ones have thousands, most of which the first's would have satisfied.
      if (!unit_->separable()) break;
    }
  }
  return next;
}

}  // namespace fastfit
