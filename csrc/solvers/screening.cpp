#include "solvers/screening.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <utility>

#include "design/products.hpp"
#include "solvers/coordinate_descent.hpp"
#include "solvers/working_set.hpp"

namespace fastfit {

Vector entry_levels(const Coordinates& coordinates, const Penalty& unit, const Vector& gradient) {
  Vector levels(coordinates.features());
  for (Index k = 0; k < coordinates.outputs(); ++k) {
    for (Index j = 0; j < coordinates.features(); ++j) {
      if (!coordinates.is_free(j)) continue;
      const double g = gradient[k * coordinates.stride() + j];
      const double level =
          unit.l1[j] > 0 ? (unit.positive[j] ? -g : std::abs(g)) / unit.l1[j] : INFINITY;
      levels[j] = std::max(levels[j], level);
    }
  }
  return levels;
}

Screening::Screening(const Dataset& data, const Coordinates& coordinates, const Loss& loss,
                     const ElasticNet& shape, Vector start)
    : data_(data),
      coordinates_(coordinates),
      loss_(loss),
      shape_(shape),
      unit_(shape, {1, 0}, coordinates),
      x_(std::move(start)),
      loss_at_x_(LinearObjective(data, coordinates, loss).evaluate(x_, 1)),
      wanted_(coordinates.features()) {}

// The support, and as many columns again whose gradients are largest now or, going by their trend,
// will be at the batch's last penalty. The strong rule leaves out those that cannot get there.
std::vector<Index> Screening::choose_columns(double l1, double last_l1) const {
  Vector levels = entry_levels(coordinates_, unit_, loss_at_x_.gradient);
  if (!earlier_gradient_.empty() && earlier_l1_ > l1_at_x_ && earlier_l1_ < 10 * l1_at_x_) {
    const double ahead = (l1_at_x_ - last_l1) / (earlier_l1_ - l1_at_x_);
    const Vector trend =
        moved(loss_at_x_.gradient, ahead, moved(loss_at_x_.gradient, -1, earlier_gradient_));
    const Vector later = entry_levels(coordinates_, unit_, trend);
    for (Index j = 0; j < std::ssize(levels); ++j)
      levels[j] = std::max(levels[j], later[j] * l1 / std::max(last_l1, l1 / 10));
  }
  std::vector<Index> columns;
  std::vector<Index> candidates;
  for (Index j = 0; j < coordinates_.features(); ++j) {
    bool keep = wanted_[j] || std::isinf(levels[j]);
    for (Index at = j; at < coordinates_.size(); at += coordinates_.stride()) keep |= x_[at] != 0;
    if (keep) {
      columns.push_back(j);
    } else if (levels[j] > std::max(2 * last_l1 - std::max(l1, std::min(l1_at_x_, 2 * l1)), 0.0)) {
      candidates.push_back(j);
    }
  }
  const Index count = std::min(std::ssize(candidates), std::ssize(columns) + 150);
  std::ranges::nth_element(candidates, candidates.begin() + count, [&](Index a, Index b) {
    return std::pair(-levels[a], a) < std::pair(-levels[b], b);
  });
  columns.insert(columns.end(), candidates.begin(), candidates.begin() + count);
  if (columns.empty()) columns.push_back(0);
  std::ranges::sort(columns);
  return columns;
}

std::vector<Screening::Trial> Screening::try_batch(std::span<const Strength> batch,
                                                   const Certificate& certificate,
                                                   const Options& options) {
  const std::vector<Index> columns = choose_columns(batch.front().l1, batch.back().l1);
  for (const Index j : columns) wanted_[j] = 1;
  const WorkingSet set(data_, coordinates_, columns);
  const ElasticNet shape = set.restricted(shape_);
  CoordinateDescent solver(set.data(), set.coordinates(), loss_, nullptr, set.restricted(x_));
  Options inner = options;
  inner.callback = nullptr;
  inner.tol = 0.9 * options.tol;  // The check sums in another order.

  const Index outputs = coordinates_.outputs();
  std::vector<Trial> trials;
  Matrix derivatives(padded(data_.rows()), std::ssize(batch) * outputs);
  for (const Strength strength : batch) {
    Result result = solver.solve(Penalty(shape, strength, set.coordinates()), certificate, inner);
    const Index first = std::ssize(trials) * outputs;
    solver.on_rows().scan(
        result.x, {{0, data_.rows()}}, [&](Index place, const LossBlock& block, const double* w) {
          for (Index k = 0; k < outputs; ++k) {
            for (Index i = 0; i < block.rows; ++i) {
              const double share = (w ? w[i] : 1) / coordinates_.summary().weight;
              if (share > 0)
                derivatives(place + i, first + k) = share * block.gradient[k * block.stride + i];
            }
          }
        });
    result.x = set.extended(result.x);
    trials.push_back({std::move(result), solver.evaluation()});
  }

  Matrix products(padded(coordinates_.features()), derivatives.cols());
  project(data_.x, coordinates_.scaling().shift,
          {derivatives.data(), derivatives.rows(), derivatives.cols()},
          {products.data(), products.rows(), products.cols()});
  for (Index c = 0; c < products.cols(); ++c) {
    Vector& gradient = trials[c / outputs].loss.gradient;
    gradient.resize(coordinates_.size());
    coordinates_.gradient_from(products.column(c),
                               kernels().total(&derivatives(0, c), data_.rows()),
                               std::span(gradient).subspan(c % outputs * coordinates_.stride()));
  }
  return trials;
}

void Screening::follow(const std::vector<Strength>& strengths, const Certificate& certificate,
                       const Options& options, const std::function<void(Index, Result)>& report) {
  // One read of a dense X serves about this many vectors before arithmetic takes over.
  constexpr Index kBatch = 6;
  const LinearObjective objective(data_, coordinates_, loss_);
  std::optional<Progress> progress;  // Of the penalty in hand; an iteration is a working set.
  for (Index next = 0; next < std::ssize(strengths);) {
    Index count = 1;
    while (count < kBatch && next + count < std::ssize(strengths) &&
           strengths[next + count].l1 > 0.6 * strengths[next].l1)
      ++count;
    std::vector<Trial> trials =
        try_batch(std::span(strengths).subspan(next, count), certificate, options);
    bool failed = false;
    const Index first = next;
    for (Index b = 0; b < count; ++b) {
      Trial& trial = trials[b];
      const Strength strength = strengths[first + b];
      if (failed) {
        const Vector levels = entry_levels(coordinates_, unit_, trial.loss.gradient);
        for (Index j = 0; j < std::ssize(levels); ++j) wanted_[j] |= levels[j] > strength.l1;
        continue;
      }
      const Penalty penalty(shape_, strength, coordinates_);
      const Problem problem{objective, penalty, coordinates_, loss_.traits, 1};
      if (!progress) {
        const double before = problem.add_ridge(loss_at_x_, x_).value + penalty.l1_value(x_);
        progress.emplace(options).record({}, before, 1, false);
      }
      const Point point = problem.add_ridge(trial.loss, trial.result.x);
      failed =
          progress->record(point.x, trial.result.objective, certificate.measure(problem, point));
      if (failed) {
        // If no column outside the set is to blame, the inner solver's verdict stands.
        const Vector levels = entry_levels(coordinates_, unit_, trial.loss.gradient);
        failed = std::ranges::any_of(std::views::iota(Index{0}, std::ssize(levels)), [&](Index j) {
          return !wanted_[j] && levels[j] > strength.l1;
        });
        if (!failed) progress->result().stop = trial.result.stop;
      }
      earlier_gradient_ = failed ? Vector() : std::move(loss_at_x_.gradient);
      earlier_l1_ = std::exchange(l1_at_x_, strength.l1);
      x_ = std::move(trial.result.x);
      loss_at_x_ = std::move(trial.loss);
      if (failed) continue;
      report(next++, std::move(progress->result()));
      progress.reset();
    }
    // After a failure the set only grows, so that the search ends.
    if (!failed) std::ranges::fill(wanted_, 0);
  }
}

}  // namespace fastfit
