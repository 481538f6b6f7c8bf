#include "solvers/descent/group_descent.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "runtime/interrupt.hpp"

namespace fastfit {

GroupDescent::GroupDescent(MakeHessian make_hessian, const Coordinates& coordinates, double reach,
                           double renewal_passes)
    : make_hessian_(std::move(make_hessian)),
      coordinates_(coordinates),
      reach_(reach),
      renewal_passes_(renewal_passes) {}

GroupDescent::State GroupDescent::moved_to(const State& from, Vector x) const {
  const Vector step = moved(x, -1, from.x);
  Vector gradient = hessian_->multiply(step);
  penalty_->ridge_blocks().add_product(step, gradient);
  for (Index j = 0; j < std::ssize(x); ++j) gradient[j] += from.gradient[j] + ridge_[j] * step[j];
  return {std::move(x), std::move(gradient)};
}

// How much lower the model is at `to`.
double GroupDescent::gain(const State& from, const State& to) const {
  double rise = penalty_->rise(from.x, to.x);
  for (Index j = 0; j < std::ssize(from.x); ++j)
    rise += (to.x[j] - from.x[j]) * (from.gradient[j] + to.gradient[j]) / 2;
  return -rise;
}

bool GroupDescent::would_leave_a_kink(const State& state, const Vector& violations,
                                      double accuracy) const {
  for (Index j = 0; j < std::ssize(violations); ++j) {
    if (std::abs(violations[j]) > accuracy &&
        (state.x[j] == 0 || penalty_->singles().is_at_bound(j, state.x[j])))
      return true;
  }
  return false;
}

// At a new strength, the line through the last two solutions is a start that costs one product.
// Returns false if the state is still that of another strength.
bool GroupDescent::follow_path(State& state) {
  const double l1 = penalty_->singles().strength().l1;
  if (l1 == l1_) return true;
  const Vector earlier_x = std::exchange(earlier_x_, state.x);
  const double ahead = (l1 - l1_) / (l1_ - earlier_l1_);
  const bool is_on_path = earlier_l1_ > l1_ && l1_ > l1 && ahead < 2;
  earlier_l1_ = std::exchange(l1_, l1);
  if (!is_on_path) return false;
  Vector x = moved(state.x, ahead, moved(state.x, -1, earlier_x));
  stop_at_kinks(state.x, x);
  State next = moved_to(state, std::move(x));
  if (!(gain(state, next) > 0)) return false;
  state = std::move(next);
  return true;
}

// Raises the steepness until it bounds the curvature along the step, which then goes downhill.
void GroupDescent::proximal_step(State& state) {
  const Index size = std::ssize(state.x);
  steepness_ = std::max(steepness_ / 2, 1.0);
  for (int tries = 0; tries < 50; ++tries) {
    Vector steps(size);
    Vector x = state.x;
    for (Index j = 0; j < size; ++j) {
      if (!coordinates_.is_free(j % coordinates_.stride())) continue;
      steps[j] = 1 / (steepness_ * diagonal_[j]);
      x[j] -= steps[j] * state.gradient[j];
    }
    penalty_->prox(steps, x);
    State next = moved_to(state, std::move(x));
    double found = 0;
    double assumed = 0;
    for (Index j = 0; j < size; ++j) {
      const double change = next.x[j] - state.x[j];
      found += change * (next.gradient[j] - state.gradient[j]);
      assumed += steepness_ * diagonal_[j] * square(change);
    }
    // Up to twice the assumed curvature, the model still falls.
    if (found <= 1.8 * assumed) {
      state = std::move(next);
      return;
    }
    if (!std::isfinite(found / assumed)) return;
    steepness_ *= found / assumed;
  }
}

// Returns whether any variable would have passed a kink, or any group would have turned round.
bool GroupDescent::stop_at_kinks(const Vector& from, Vector& to) const {
  const SeparablePenalty& singles = penalty_->singles();
  const Vector unstopped = to;
  for (const Group& group : penalty_->groups()) {
    double along = 0;
    for (Index i = 0; i < std::ssize(group.variables); ++i)
      along += square(group.weights[i]) * from[group.variables[i]] * to[group.variables[i]];
    if (along > 0) continue;
    for (const Index j : group.variables) to[j] = 0;
  }
  for (Index j = 0; j < std::ssize(to); ++j) {
    if (to[j] != from[j]) to[j] = singles.piece(j, from[j], to[j]).clamp(to[j]);
  }
  return to != unstopped;
}

// Those that a step stops at a kink are held there, and the others are solved for again. Failing
// that, the first step is shortened. Returns whether a whole step helped.
bool GroupDescent::newton_step(State& state, double tolerance) {
  constexpr int kMostSolves = 8;
  const Vector ridge = moved(ridge_, damping_, diagonal_);
  const State start = state;
  State trial = state;
  Vector first_step;
  double best = 0;
  for (int solves = 0; solves < kMostSolves; ++solves) {
    GroupFace face(*hessian_, *penalty_, coordinates_, trial.x, ridge, memory_);
    Vector step = face.step(penalty_->violations(trial.x, trial.gradient), tolerance);
    Vector x = moved(trial.x, 1, step);
    const bool stopped = stop_at_kinks(trial.x, x);
    if (solves == 0) first_step = std::move(step);
    trial = moved_to(start, std::move(x));
    if (const double gained = gain(start, trial); gained > best) {
      best = gained;
      state = trial;
    }
    if (!stopped || (best > 0 && !face.was_factored())) break;
  }
  if (best > 0) return true;
  for (int tries = 1; tries <= 5; ++tries) {
    Vector x = moved(start.x, std::pow(0.25, tries), first_step);
    stop_at_kinks(start.x, x);
    trial = moved_to(start, std::move(x));
    if (!(gain(start, trial) > 0)) continue;
    state = std::move(trial);
    break;
  }
  return false;
}

Vector GroupDescent::minimize(const Penalty& penalty, const Point& from, bool renew,
                              double accuracy, Index rounds) {
  penalty_ = penalty.grouped();
  if (penalty_ == nullptr) throw std::logic_error("this model is for a penalty with groups");
  Vector violations = penalty.violations(from.x, from.gradient);
  double violation = largest_magnitude(violations);
  if (renew || !hessian_) {
    hessian_.reset();  // So that two are never held at once.
    hessian_ = make_hessian_(from.x, violations);
    memory_.blocks.clear();
  }
  // Where the loss is straight, the model alone has no minimum. This vanishes with the gradient.
  ridge_ = penalty.ridge();
  diagonal_.resize(ridge_.size());
  for (Index j = 0; j < std::ssize(ridge_); ++j) {
    ridge_[j] += violation / reach_;
    diagonal_[j] = std::max(hessian_->diagonal(j), 0.0) + penalty.ridge_blocks().diagonal(j) +
                   std::max(ridge_[j], 1e-100);
  }
  damping_ = std::min(damping_, 1e-3);

  State state{from.x, from.gradient};
  const auto is_accurate = [&] {
    violations = penalty.violations(state.x, state.gradient);
    violation = largest_magnitude(violations);
    return !(violation > accuracy);
  };
  // Until the groups in use have moved to a new strength, many others only seem to be needed.
  if (!follow_path(state)) newton_step(state, 0.1);
  if (is_accurate()) return std::move(state.x);
  for (Index round = 0, idle = 0; round < rounds && idle < 8; ++round) {
    check_interrupt();
    const bool is_unsettled = idle > 0 || would_leave_a_kink(state, violations, accuracy);
    if (is_unsettled) {
      proximal_step(state);
      if (is_accurate()) break;
    }
    // The groups turn as they move, so a step gains about two digits, or one while more are
    // entering.
    const double tolerance = std::clamp(0.5 * accuracy / violation, is_unsettled ? 0.1 : 0.01, 0.3);
    const bool helped = newton_step(state, tolerance);
    damping_ = std::clamp(helped ? damping_ / 10 : std::max(damping_, 1e-8) * 30, 1e-12, 1.0);
    idle = helped ? 0 : idle + 1;
    if (is_accurate()) break;
  }
  return std::move(state.x);
}

}  // namespace fastfit
