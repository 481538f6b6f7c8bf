#include "solvers/least_squares/level_least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

// A ridge of this share of a column's squares is far above the jitter.
constexpr double kVisibleRidge = 1e4 * LevelEquations::kJitter;

// A random vector has about 0.5 along any one direction, and under this once in 10⁴ times.
constexpr double kLeastLength = 1e-4;

constexpr Index kMostRounds = 12;
constexpr Index kMostSteps = 20;
constexpr Index kMostWeak = 32;                // Each holds a vector of n.
constexpr Index kMostValues = Index{1} << 24;  // Of the dependencies together.

}  // namespace

LevelLeastSquares::LevelLeastSquares(LevelEquations& equations)
    : equations_(equations), cols_(equations.shape().features()), is_dependent_(cols_) {
  const ColumnSummary& summary = equations.summary();
  bool ridge_holds_all = true;
  for (Index j = 0; j < cols_; ++j)
    ridge_holds_all &=
        !equations.varies()[j] || equations.ridge(j) > kVisibleRidge * summary.squares[j];
  if (ridge_holds_all) return;
  if (equations.alpha() <= kVisibleRidge * summary.weight) relations_ = equations.relations();
  while (find_direction()) {
    // Without a factor, each takes several iterative solves.
    const Index most =
        std::min<Index>(equations.is_factored() ? 1000 : 32, kMostValues / cols_ + 2);
    found_all_ = std::ssize(dependencies_) < most && std::ssize(weak_) < kMostWeak;
    if (!found_all_) return;
  }
}

// With each column at unit length.
double LevelLeastSquares::length(const Vector& u) const {
  double squares = 0;
  for (Index j = 0; j < cols_; ++j) squares += square(u[j]) * equations_.summary().squares[j];
  return std::sqrt(squares);
}

bool LevelLeastSquares::is_rounding(const Vector& u, const Vector& image) const {
  double rounding = 0;
  for (Index j = 0; j < cols_; ++j) rounding += square(u[j] * equations_.noise()[j]);
  return equations_.squares_of(image) <= rounding;
}

bool LevelLeastSquares::find_direction() {
  const Vector& squares = equations_.summary().squares;
  std::mt19937_64 random(dependencies_.size() + weak_.size());
  Vector u(padded(cols_));
  for (Index j = 0; j < cols_; ++j) {
    const double entry = std::ldexp(static_cast<double>(random()), -63) - 1;
    u[j] = equations_.varies()[j] ? entry / std::sqrt(squares[j] + equations_.ridge(j)) : 0;
  }
  remove_dependencies(u);
  Vector image = equations_.image(u);
  double size = equations_.squares_of(image);
  for (Index round = 0; round < kMostRounds; ++round) {
    check_interrupt();
    Vector opposite = u;
    scale_by(-1, opposite);
    // As a rule one round then takes a vector without such a direction below kLeastLength.
    const double tolerance = std::clamp(0.03 * kLeastLength / length(u), 1e-9, 1e-6);
    axpy(-1, equations_.solve(equations_.descent(image, opposite), tolerance), u);
    if (!weak_.empty()) image = equations_.image(u);
    for (const Weak& weak : weak_) {
      axpy(-equations_.row_product(image, weak.image) - equations_.ridge_product(u, weak.direction),
           weak.direction, u);
    }
    remove_dependencies(u);
    if (length(u) < kLeastLength) return false;
    image = equations_.image(u);
    if (is_rounding(u, image)) {
      add_dependency(std::move(u));
      return true;
    }
    const double before = std::exchange(size, equations_.squares_of(image));
    if (size > before / 16) break;
  }
  if (size <= equations_.product_rounding() * square(length(u))) {
    add_dependency(std::move(u));
    return true;
  }
  const double total = std::sqrt(size + equations_.ridge_product(u, u));
  scale_by(1 / total, u);
  scale_by(1 / total, image);
  weak_.push_back({std::move(u), std::move(image)});
  return true;
}

void LevelLeastSquares::add_dependency(Vector u) {
  const ColumnSummary& summary = equations_.summary();
  const double total = length(u);
  for (Index j = 0; j < cols_; ++j) {
    // The rounding in a column of tiny units would outweigh the rest in X's own.
    const double share = std::abs(u[j]) * std::sqrt(summary.squares[j]) / total;
    if (share < 1e-10) u[j] = 0;
    if (share > 1e-7) is_dependent_[j] = 1;
  }
  remove_dependencies(u);
  for (Index j = 0; j < cols_; ++j) u[j] *= summary.scaling.scale[j];
  scale_by(1 / norm(u), u);
  dependencies_.push_back(std::move(u));
}

void LevelLeastSquares::remove_dependencies(Vector& u) const {
  const Vector& scale = equations_.summary().scaling.scale;
  for (Index j = 0; j < cols_; ++j) u[j] *= scale[j];
  if (relations_) relations_->remove_from(u);
  for (const Vector& dependency : dependencies_) axpy(-dot(dependency, u), dependency, u);
  for (Index j = 0; j < cols_; ++j) u[j] /= scale[j];
}

Index LevelLeastSquares::rank() const {
  return std::ranges::count(equations_.varies(), 1) - (relations_ ? relations_->count() : 0) -
         std::ssize(dependencies_);
}

std::vector<Index> LevelLeastSquares::dependent_columns() const {
  std::vector<char> flags = is_dependent_;
  if (relations_) relations_->mark_columns(flags);
  std::vector<Index> columns;
  for (Index j = 0; j < cols_; ++j) {
    if (flags[j] || !equations_.varies()[j]) columns.push_back(j);
  }
  return columns;
}

LevelLeastSquares::Solution LevelLeastSquares::solve(Index target) {
  // Of the fitted values, as shares of the target's length.
  constexpr double kAimedError = 1e-13;
  constexpr double kAllowedError = 1e-9;
  Vector residuals = equations_.target(target);
  const double target_length =
      std::sqrt(equations_.summary().squares[equations_.shape().target(target)]);
  Vector u(padded(cols_));
  double last = 1;
  for (Index steps = 1; target_length > 0; ++steps) {
    check_interrupt();
    Vector step = equations_.solve(equations_.descent(residuals, u), LevelEquations::kTolerance);
    remove_dependencies(step);
    axpy(1, step, u);
    const Vector change = equations_.image(step);
    axpy(-1, change, residuals);
    double squares = equations_.squares_of(change) + equations_.ridge_product(step, step);
    for (const auto& [direction, image] : weak_) {
      const double amount =
          equations_.row_product(residuals, image) - equations_.ridge_product(u, direction);
      axpy(amount, direction, u);
      axpy(-amount, image, residuals);
      squares += square(amount);
    }
    const double size = std::sqrt(squares) / target_length;
    const bool settled = steps > 1 && size * std::min(size / last, 1.0) <= kAimedError;
    // A step that has not halved is rounding.
    if (settled || (steps > 1 && !(size < last / 2)) || steps == kMostSteps)
      return {std::move(u), steps, settled || size <= kAllowedError ? 0 : size};
    last = std::max(size, 1e-300);
  }
  return {std::move(u), 1, 0};
}

}  // namespace fastfit
