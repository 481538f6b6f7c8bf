#include "solvers/descent/column_descent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/interrupt.hpp"
#include "solvers/descent/anderson.hpp"

namespace fastfit {

ColumnDescent::ColumnDescent(const Dataset& data, const Coordinates& coordinates,
                             const Family& family)
    : data_(data), coordinates_(coordinates), objective_(data, coordinates, family) {}

void ColumnDescent::set_curvature(const Vector& curvature) {
  const Index features = coordinates_.features();
  roots_.resize(curvature.size());
  kernels().square_roots(curvature.data(), std::ssize(curvature), roots_.data());
  total_curvature_ = dot(roots_, roots_);
  Vector scale(padded(features));
  for (Index j = 0; j < features; ++j) scale[j] = coordinates_.inverse_unit(j);
  columns_ =
      data_.x.weighted_columns({coordinates_.scaling().shift.data(), scale.data(), roots_.data()});
  means_.assign(features, 0);
  curvature_.resize(features);
  for (Index j = 0; j < features; ++j) {
    if (data_.centre) means_[j] = columns_.dot(j, roots_.data()) / total_curvature_;
    curvature_[j] =
        dot(columns_.values(j), columns_.values(j)) - square(means_[j]) * total_curvature_;
  }
}

// Returns the largest violation that it met.
double ColumnDescent::sweep(const SeparablePenalty& penalty, Index first,
                            const std::vector<Index>& which, State& state) const {
  const RidgeBlocks& blocks = penalty.ridge_blocks();
  double largest = 0;
  for (const Index j : which) {
    const double coupling = blocks.empty() ? 0 : blocks.diagonal(j);
    const double curvature = curvature_[j] + penalty.ridge()[first + j] + coupling;
    if (!(curvature > 0)) continue;
    const double x = state.x[j];
    const double gradient = columns_.dot(j, state.residual.data()) - means_[j] * state.total +
                            penalty.ridge()[first + j] * x +
                            (coupling > 0 ? blocks.row_product(j, state.x) : 0);
    const double next = penalty.shrunk(first + j, x - gradient / curvature, 1 / curvature);
    const double change = next - x;
    if (change == 0) continue;
    largest = std::max(largest, std::abs(change) * curvature);
    state.x[j] = next;
    columns_.add_to(j, change, state.residual.data());
    state.total += change * means_[j] * total_curvature_;
  }
  check_interrupt();
  return largest;
}

double ColumnDescent::value(const SeparablePenalty& penalty, Index first,
                            const State& state) const {
  const bool has_bounds = !penalty.all_bounds().empty();
  double total = dot(state.residual, state.residual) / 2 + penalty.ridge_blocks().value(state.x);
  if (data_.centre) total -= square(state.total) / total_curvature_ / 2;
  for (Index j = 0; j < std::ssize(state.x); ++j) {
    const double x = state.x[j];
    if (has_bounds && penalty.bounds(first + j).clamp(x) != x) return INFINITY;
    if (x != 0)
      total += penalty.l1()[first + j] * std::abs(x) + penalty.ridge()[first + j] * x * x / 2;
  }
  return total;
}

// The affine combination of the recent states whose steps cancel best, if it is an improvement.
void ColumnDescent::extrapolate(const SeparablePenalty& penalty, Index first,
                                std::vector<State>& recent, State& state) const {
  const Index count = std::ssize(recent) - 1;
  std::vector<Vector> steps(count);
  for (Index k = 0; k < count; ++k) steps[k] = moved(recent[k + 1].x, -1, recent[k].x);
  const Vector shares = cancelling_shares(steps);
  State mixed{Vector(state.x.size()), Vector(state.residual.size()), 0};
  for (Index k = 0; k < count; ++k) {
    axpy(shares[k], recent[k + 1].x, mixed.x);
    axpy(shares[k], recent[k + 1].residual, mixed.residual);
    mixed.total += shares[k] * recent[k + 1].total;
  }
  // The shares' rounding would take a variable off the bound that it has had all along.
  for (Index j = 0; !penalty.all_bounds().empty() && j < std::ssize(state.x); ++j) {
    const auto has_stayed = [&](const State& earlier) { return earlier.x[j] == state.x[j]; };
    if (penalty.is_at_bound(first + j, state.x[j]) && std::ranges::all_of(recent, has_stayed))
      mixed.x[j] = state.x[j];
  }
  if (value(penalty, first, mixed) < value(penalty, first, state)) state = std::move(mixed);
  recent.clear();
}

// Sweeps the support until it settles, and only then all variables again.
void ColumnDescent::descend(const SeparablePenalty& penalty, Index first, double accuracy,
                            Index rounds, State& state) const {
  constexpr Index kMixedSweeps = 5;
  std::vector<Index> all(state.x.size());
  std::iota(all.begin(), all.end(), 0);
  for (Index round = 0; round < rounds;) {
    const double start = sweep(penalty, first, all, state);
    ++round;
    if (start <= accuracy) return;
    std::vector<Index> support;
    std::ranges::copy_if(all, std::back_inserter(support), [&](Index j) {
      return state.x[j] != 0 && !penalty.is_at_bound(first + j, state.x[j]);
    });
    std::vector<State> recent;
    // The support may still be incomplete, so it is not worth more than two digits at a time.
    for (double largest = start; largest > std::max(accuracy, 0.01 * start) && round < rounds;
         ++round) {
      recent.push_back(state);
      if (std::ssize(recent) > kMixedSweeps) extrapolate(penalty, first, recent, state);
      largest = sweep(penalty, first, support, state);
    }
  }
}

Vector ColumnDescent::minimize(const Penalty& penalty, const Point& from, bool renew,
                               double accuracy, Index rounds) {
  const Index features = coordinates_.features();
  const Index outputs = coordinates_.outputs();
  const double weight = coordinates_.summary().weight;
  Vector x = from.x;
  for (Index k = 0; k < outputs; ++k) {
    const Index first = k * coordinates_.stride();
    State state{{&x[first], &x[first + features]}, Vector(data_.rows()), 0};
    Vector curvature(data_.rows());
    objective_.scan(
        x, {{0, data_.rows()}}, [&](Index place, const LossBlock& block, const double* w) {
          for (Index i = 0; i < block.rows; ++i) {
            if (w && w[i] == 0) continue;
            const double share = (w ? w[i] : 1) / weight;
            const double h = block.curvature[k * block.stride + i];
            const double d = block.gradient[k * block.stride + i];
            // The floor bounds the steps where the loss is straight. A far row where it is level
            // must get none, or that would be all of a column's curvature.
            const double floor = std::min(std::abs(d), 1e-6);
            curvature[place + i] = share * std::max(outputs > 1 ? h * (1 - h) : h, floor);
            state.residual[place + i] = share * d;
          }
        });
    if (renew || roots_.empty()) set_curvature(curvature);
    for (Index i = 0; i < data_.rows(); ++i) state.residual[i] /= roots_[i] > 0 ? roots_[i] : 1;
    state.total = dot(roots_, state.residual);
    descend(require_separable(penalty), first, accuracy, rounds, state);
    double intercept_change = -state.total / total_curvature_;
    for (Index j = 0; j < features; ++j) {
      intercept_change +=
          (state.x[j] - x[first + j]) * coordinates_.offset(j) * coordinates_.inverse_unit(j);
      x[first + j] = state.x[j];
    }
    if (data_.centre) x[first + features] += intercept_change;
  }
  return x;
}

}  // namespace fastfit
