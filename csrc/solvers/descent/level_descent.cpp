#include "solvers/descent/level_descent.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/curvature/level_curvature.hpp"
#include "runtime/interrupt.hpp"
#include "solvers/diagnostics/class_shift.hpp"

namespace fastfit {
namespace {

// The coefficient of the scaled [X | 1] for a variable of one, by position. Zero if it is not free.
Vector units_by_position(const GramPattern& pattern, const Coordinates& coordinates) {
  Vector units(pattern.size());
  for (Index at = 0; at < pattern.size(); ++at) {
    const Index j = pattern.columns[at];
    if (coordinates.is_free(j))
      units[at] = j == coordinates.features() ? 1 : coordinates.scaled_coefficient(j);
  }
  return units;
}

// The L1 terms and bounds of the output whose variables begin at `first`, on those coefficients.
SeparablePenalty kinks_by_position(const SeparablePenalty& penalty, Index first,
                                   const GramPattern& pattern, const Vector& units) {
  Vector l1(pattern.size());
  std::vector<Interval> bounds(penalty.all_bounds().empty() ? 0 : pattern.size());
  for (Index at = 0; at < pattern.size(); ++at) {
    if (units[at] == 0) continue;
    const Index j = first + pattern.columns[at];
    l1[at] = penalty.l1()[j] / units[at];
    if (!bounds.empty())
      bounds[at] = {penalty.bounds(j).low * units[at], penalty.bounds(j).high * units[at]};
  }
  return {penalty.strength(), std::move(l1), {}, std::move(bounds)};
}

// One output's model: slopeᵀ·d + ½·dᵀ·H·d + Σ l1·|start + d|, for a change d in the coefficients of
// the scaled [X | 1]. Vectors are by the Hessian's positions.
class LevelModel {
 public:
  struct State {
    Vector u;
    Vector gradient;  // Of the smooth part.
  };

  // `x`, `gradient` and `ridge` are the output's own; its variables begin at `first`.
  LevelModel(std::shared_ptr<const SparseGram> hessian, const Coordinates& coordinates,
             const SeparablePenalty& penalty, Index first, std::span<const double> x,
             std::span<const double> gradient, const Vector& ridge)
      : hessian_(std::move(hessian)),
        columns_(hessian_->pattern->columns),
        coordinates_(coordinates),
        units_(units_by_position(*hessian_->pattern, coordinates)),
        kinks_(kinks_by_position(penalty, first, *hessian_->pattern, units_)),
        diagonal_(size()),
        start_{Vector(size()), Vector(size())} {
    for (Index at = 0; at < size(); ++at) {
      const Index j = columns_[at];
      if (!coordinates.is_free(j)) continue;
      const bool is_intercept = j == coordinates.features();
      diagonal_[at] = hessian_->diagonal[at] + ridge[j] / square(units_[at]);
      start_.u[at] = is_intercept ? 0 : x[j] * units_[at];
      start_.gradient[at] =
          gradient[j] / units_[at] + coordinates.summary().offset[j] * gradient.back();
    }
  }

  const State& start() const { return start_; }

  void store(const State& state, std::span<double> x) const {
    for (Index at = 0; at < size(); ++at) {
      const Index j = columns_[at];
      const double change = state.u[at] - start_.u[at];
      if (change == 0) continue;
      x.back() += j == coordinates_.features() ? change : change * coordinates_.summary().offset[j];
      if (j < coordinates_.features()) x[j] = state.u[at] / units_[at];
    }
  }

  // In the units of the variables.
  double violation(const State& state) const {
    double largest = 0;
    for (Index at = 0; at < size(); ++at) {
      if (diagonal_[at] == 0) continue;
      const double own = kinks_.violation(at, state.u[at], state.gradient[at]) * units_[at];
      largest = std::max(largest, std::abs(own));
    }
    return largest;
  }

  // How much lower the model is at `to`.
  double gain(const State& from, const State& to) const {
    double rise = 0;
    for (Index at = 0; at < size(); ++at) {
      if (to.u[at] == from.u[at]) continue;
      rise += (to.u[at] - from.u[at]) * (from.gradient[at] + to.gradient[at]) / 2 +
              kinks_.l1()[at] * (std::abs(to.u[at]) - std::abs(from.u[at]));
    }
    return -rise;
  }

  // In the order of the positions, only a position's own list sees what has changed so far.
  void sweep(State& state) const {
    const Index corner = hessian_->pattern->corner;
    Vector change(size());
    for (Index at = 0; at < size(); ++at) {
      if (diagonal_[at] == 0) continue;
      const double gradient =
          state.gradient[at] + (at < corner ? dot(hessian_->corner.column(at).first(at), change)
                                            : hessian_->list_product(at, change));
      const double moved =
          kinks_.shrunk(at, state.u[at] - gradient / diagonal_[at], 1 / diagonal_[at]);
      change[at] = moved - std::exchange(state.u[at], moved);
    }
    axpy(1, hessian_->multiply(change, diagonal_), state.gradient);
  }

  // The damped minimum with the present signs. Those that it would take past a kink stop there, and
  // the others are solved for again.
  State newton_step(State state, double damping) const {
    constexpr int kMostSolves = 3;
    constexpr double kTolerance = 1e-2;
    for (int solves = 1;; ++solves) {
      Vector ridge(size(), INFINITY);
      Vector step(size());
      for (Index at = 0; at < size(); ++at) {
        if (diagonal_[at] == 0 || kinks_.is_at_kink(at, state.u[at])) continue;
        ridge[columns_[at]] = diagonal_[at] * (1 + damping) - hessian_->diagonal[at];
        step[columns_[at]] = -state.gradient[at] - kinks_.piece(at, state.u[at]).slope;
      }
      SchurSolver(hessian_, ridge, 1e-13).solve(step, kTolerance);
      Vector change(size());
      bool crossed = false;
      for (Index at = 0; at < size(); ++at) {
        if (step[columns_[at]] == 0) continue;
        const double unstopped = state.u[at] + step[columns_[at]];
        const double moved = kinks_.piece(at, state.u[at]).clamp(unstopped);
        crossed |= moved != unstopped;
        change[at] = moved - std::exchange(state.u[at], moved);
      }
      axpy(1, hessian_->multiply(change, diagonal_), state.gradient);
      if (!crossed || solves == kMostSolves) return state;
    }
  }

 private:
  Index size() const { return std::ssize(columns_); }

  std::shared_ptr<const SparseGram> hessian_;
  const std::vector<std::int32_t>& columns_;
  const Coordinates& coordinates_;
  Vector units_;
  SeparablePenalty kinks_;
  Vector diagonal_;  // With the ridge. Zero where the coefficient stays as it is.
  State start_;
};

// `damping` falls after a step that helps, and rises after one that does not.
LevelModel::State descend(const LevelModel& model, double accuracy, Index rounds, double& damping) {
  LevelModel::State state = model.start();
  for (Index round = 0, idle = 0; round < rounds && idle < 8; ++round) {
    check_interrupt();
    model.sweep(state);
    if (model.violation(state) <= accuracy) break;
    LevelModel::State trial = model.newton_step(state, damping);
    const bool helped = model.gain(state, trial) > 0;
    damping = std::clamp(helped ? damping / 10 : damping * 30, 1e-12, 1.0);
    idle = helped ? 0 : idle + 1;
    if (helped) state = std::move(trial);
  }
  return state;
}

// A move that all classes share changes no probability, so turns would only creep along it. This
// takes each feature to the least of its penalty along that line.
void share_moves(const SeparablePenalty& penalty, const Coordinates& coordinates, Vector& x) {
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (!(penalty.l1()[j] > 0) || std::isinf(penalty.l1()[j])) continue;
    const double shift = least_penalty_shift(penalty, coordinates, x, j);
    for (Index at = j; at < coordinates.size(); at += coordinates.stride()) x[at] -= shift;
  }
}

}  // namespace

LevelDescent::LevelDescent(const Objective& objective, const Shape& shape,
                           const Coordinates& coordinates, const LossTraits& loss,
                           bool passes_are_cheap)
    : objective_(objective),
      shape_(shape),
      coordinates_(coordinates),
      saturates_(loss.saturates),
      tries_support_(loss.is_quadratic && passes_are_cheap) {}

Vector LevelDescent::minimize(const Penalty& any_penalty, const Point& from, bool renew,
                              double accuracy, Index rounds) {
  constexpr Index kMostRounds = 50;
  const SeparablePenalty& penalty = require_separable(any_penalty);
  const Index stride = coordinates_.stride();
  Vector x = from.x;
  Vector gradient = from.gradient;
  for (Index k = 0; k < coordinates_.outputs(); ++k) {
    const auto own = [&](auto& all) { return std::span(all).subspan(k * stride, stride); };
    if (k > 0) {
      gradient = objective_.evaluate(x, 1).gradient;
      for (Index at = 0; at < std::ssize(x); ++at) gradient[at] += penalty.ridge()[at] * x[at];
      penalty.ridge_blocks().add_product(x, gradient);
    }
    const Vector violations = penalty.violations(x, gradient);
    if (renew || !hessian_ || coordinates_.outputs() > 1) {
      hessian_.reset();
      auto blocks = objective_.sparse_hessians(x, {k, k + 1}, objective_.imbalance(violations));
      penalty.ridge_blocks().add_to(blocks[0], coordinates_);
      hessian_ = std::make_shared<SparseGram>(std::move(blocks[0]));
      if (tries_support_) on_support_.emplace(hessian_, coordinates_);
    }
    if (on_support_ && penalty.strength().l1 > 0) {
      if (auto found = on_support_->minimize(penalty, from, accuracy, rounds))
        return std::move(*found);
    }
    Vector ridge(own(penalty.ridge()).begin(), own(penalty.ridge()).end());
    if (saturates_) bound_steps(shape_, coordinates_, {hessian_.get(), 1}, own(violations), ridge);
    const LevelModel model(hessian_, coordinates_, penalty, k * stride, own(x), own(gradient),
                           ridge);
    damping_ = std::max(damping_, 1e-7);
    model.store(descend(model, accuracy, std::min(rounds, kMostRounds), damping_), own(x));
  }
  if (coordinates_.outputs() > 1) share_moves(penalty, coordinates_, x);
  penalty.snap(x);
  return x;
}

}  // namespace fastfit
