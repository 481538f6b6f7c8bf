#include "solvers/descent/gram_descent.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <tuple>
#include <utility>

#include "linalg/triangular.hpp"
#include "runtime/interrupt.hpp"
#include "solvers/descent/model_hessian.hpp"

namespace fastfit {

bool GramModel::in_support(Index j) const {
  return hessian_(j, j) > 0 && !penalty_->is_at_kink(j, x_[j]);
}

double GramModel::slope(Index j) const {
  return gradient_[j] + penalty_->piece(j, x_[j]).slope;
}

void GramModel::move(Index j, double value) {
  const double change = value - x_[j];
  if (change == 0) return;
  axpy(change, hessian_.column(j), gradient_);
  gradient_[j] += change * penalty_->ridge()[j];
  x_[j] = value;
}

// Returns the largest violation that it met, and adds its multiply-adds to `work`.
double GramModel::sweep(double accuracy, double& work) {
  double largest = 0;
  for (Index j = 0; j < std::ssize(x_); ++j) {
    const double violation = std::abs(penalty_->violation(j, x_[j], gradient_[j]));
    const double curvature = hessian_(j, j) + penalty_->ridge()[j];
    if (violation <= accuracy || !(curvature > 0)) continue;
    largest = std::max(largest, violation);
    move(j, penalty_->shrunk(j, x_[j] - gradient_[j] / curvature, 1 / curvature));
    work += std::ssize(x_);
  }
  work += 30.0 * std::ssize(x_);
  return largest;
}

double GramModel::factoring_work() const {
  double support = 0;
  double changes = 0;
  for (Index j = 0; j < std::ssize(x_); ++j) {
    support += in_support(j);
    changes += in_support(j) != static_cast<bool>(is_factored_[j]);
  }
  return changes * support * (support / 4 + 50);
}

void GramModel::forget_factor() {
  swept_work_ = 0;
  factor_.clear();
  factored_.clear();
  is_factored_.assign(hessian_.cols(), 0);
}

void GramModel::drop(Index position) {
  is_factored_[factored_[position]] = 0;
  factored_.erase(factored_.begin() + position);
  factor_.remove(position);
}

// A variable that depends on the factored ones cannot join them. The objective is then linear along
// the dependency, so the point slides downhill until one of them, or the variable itself, is at a
// kink.
void GramModel::include(Index j) {
  while (in_support(j)) {
    const Index size = factor_.size();
    Vector direction(size);
    for (Index i = 0; i < size; ++i) direction[i] = hessian_(factored_[i], j);
    solve_upper_transposed(factor_.r(), direction);
    const double diagonal = hessian_(j, j) + factored_ridge_[j];
    const double pivot = diagonal - dot(direction, direction);
    if (pivot > 1e-12 * diagonal) {
      factor_.append(direction, pivot);
      factored_.push_back(j);
      is_factored_[j] = 1;
      return;
    }
    solve_upper(factor_.r(), direction);
    direction.push_back(-1);
    const auto variable = [&](Index i) { return i < size ? factored_[i] : j; };
    const auto piece = [&](Index i) { return penalty_->piece(variable(i), x_[variable(i)]); };
    double rate = 0;
    for (Index i = 0; i <= size; ++i) rate += direction[i] * slope(variable(i));
    if (std::abs(rate) <= 1e-15 * norm(direction) * norm(x_) * diagonal)
      return;  // Level: j just stays.
    scale_by(rate > 0 ? -1 : 1, direction);
    double step = std::abs(rate) / (1e-12 * diagonal);
    Index first = -1;
    for (Index i = 0; i <= size; ++i) {
      const double reach = piece(i).reach(x_[variable(i)], direction[i]);
      if (reach < step) std::tie(step, first) = std::pair(reach, i);
    }
    if (first < 0) return;
    for (Index i = 0; i <= size; ++i)
      move(variable(i), i == first ? piece(i).end(direction[i])
                                   : piece(i).clamp(x_[variable(i)] + step * direction[i]));
    for (Index i = size - 1; i >= 0; --i) {
      if (!in_support(factored_[i])) drop(i);
    }
  }
}

// Heads for the minimum with the present signs. Each variable that reaches a kink on the way
// leaves.
void GramModel::newton_on_support() {
  for (Index i = factor_.size() - 1; i >= 0; --i) {
    if (!in_support(factored_[i])) drop(i);
  }
  for (Index j = 0; j < std::ssize(x_); ++j) {
    if (!is_factored_[j]) include(j);
    if (j % 64 == 0) check_interrupt();
  }
  const std::vector<Index> moving = factored_;
  Vector target = x_;
  Vector slopes;
  for (const Index j : factored_) slopes.push_back(slope(j));
  for (;;) {
    Vector uphill = slopes;
    solve_normal(factor_.r(), uphill);
    double step = 1;
    Index first = -1;
    for (Index i = 0; i < factor_.size(); ++i) {
      const Index j = factored_[i];
      const double reach = penalty_->piece(j, x_[j]).reach(target[j], -uphill[i]);
      if (reach < step) std::tie(step, first) = std::pair(reach, i);
    }
    for (Index i = 0; i < factor_.size(); ++i) target[factored_[i]] -= step * uphill[i];
    if (first < 0) break;
    const Index stopped = factored_[first];
    target[stopped] = penalty_->piece(stopped, x_[stopped]).end(-uphill[first]);
    drop(first);
    slopes.erase(slopes.begin() + first);
    scale_by(1 - step, slopes);
    check_interrupt();
  }
  for (const Index j : moving) move(j, penalty_->shrunk(j, target[j], 0));
}

void GramModel::set_hessian(Matrix upper) {
  hessian_ = std::move(upper);
  mirror_upper(hessian_);
  forget_factor();
}

void GramModel::renumber(std::span<const Index> places, Index size,
                         const std::function<Matrix()>& make_upper) {
  for (Index i = factor_.size() - 1; i >= 0; --i) {
    if (places[factored_[i]] < 0) drop(i);
  }
  is_factored_.assign(size, 0);
  for (Index& j : factored_) {
    j = places[j];
    is_factored_[j] = 1;
  }
  Vector ridge(size);
  for (Index j = 0; j < std::ssize(factored_ridge_); ++j) {
    if (places[j] >= 0) ridge[places[j]] = factored_ridge_[j];
  }
  factored_ridge_ = std::move(ridge);
  hessian_ = Matrix();  // So that two are never held at once.
  hessian_ = make_upper();
  mirror_upper(hessian_);
}

// A factor with up to twice the ridge still goes downhill, and at least halves the error. A large
// one takes many such steps for the cost of renewing it.
void GramModel::follow_ridge(const Vector& ridge) {
  constexpr Index kLargeFactor = 300;
  const double most = factor_.size() >= kLargeFactor ? 2 : 1;
  const auto serves = [&](Index j) {
    return ridge[j] <= factored_ridge_[j] && factored_ridge_[j] <= most * ridge[j];
  };
  if (!std::ranges::all_of(factored_, serves)) forget_factor();
  factored_ridge_.resize(ridge.size());
  for (Index j = 0; j < std::ssize(ridge); ++j) {
    if (!is_factored_[j]) factored_ridge_[j] = ridge[j];
  }
}

Vector GramModel::minimize(const SeparablePenalty& penalty, Vector x, Vector gradient,
                           double accuracy, Index rounds) {
  follow_ridge(penalty.ridge());
  penalty_ = &penalty;
  x_ = std::move(x);
  gradient_ = std::move(gradient);
  constexpr double kFreeWork = 1e6;  // Up to a tenth of a millisecond, an exact step is worth it.
  double work = kFreeWork + swept_work_;
  bool has_factored = false;
  double last = std::numeric_limits<double>::infinity();
  for (Index round = 0; round < rounds; ++round) {
    const bool exact = work >= factoring_work();
    if (exact) newton_on_support();
    has_factored |= exact;
    const Vector before = x_;
    const double largest = sweep(accuracy, work);
    // After an exact step, a sweep that changes no sign and gains nothing has met rounding.
    const auto keeps_its_place = [&](Index j) {
      return penalty.is_at_kink(j, before[j]) == penalty.is_at_kink(j, x_[j]);
    };
    const auto all = std::views::iota(Index{0}, std::ssize(x_));
    if (largest == 0 || (exact && largest >= last && std::ranges::all_of(all, keeps_its_place)))
      break;
    last = largest;
    check_interrupt();
  }
  swept_work_ = has_factored ? 0 : work - kFreeWork;
  return std::move(x_);
}

void GramModel::learn(const Vector& step, const Vector& change) {
  if (learn_from_step(hessian_, step, change)) forget_factor();
}

Vector GramDescent::minimize(const Penalty& penalty, const Point& from, bool renew, double accuracy,
                             Index rounds) {
  if (renew || !model_.has_hessian()) {
    Matrix upper = objective_.hessian(from.x, every_);
    if (every_ > 1) complete_diagonal(upper, coordinates_, every_, Vector(from.x.size()));
    every_ = std::max<Index>(every_ / 4, 1);
    ridge_blocks_ = penalty.ridge_blocks();
    ridge_blocks_.add_to(upper);
    model_.set_hessian(std::move(upper));
  }
  return model_.minimize(require_separable(penalty), from.x, from.gradient, accuracy, rounds);
}

void GramDescent::learn(const Vector& step, const Vector& change) {
  Vector with_blocks = change;
  ridge_blocks_.add_product(step, with_blocks);
  model_.learn(step, with_blocks);
}

}  // namespace fastfit
