#include "solvers/diagnostics/class_shift.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fastfit {
namespace {

// The c nearest zero that minimises Σ l1·|w − c| + l2/2·c² − l2·total·c / count, for ascending w.
// Under a plain ridge, `total` is the sum of w.
double best_shift(const Vector& w, double total, double l1, double l2) {
  const Index count = std::ssize(w);

  if (l2 == 0) return std::clamp(0.0, w[(count - 1) / 2], w[count / 2]);
  for (Index below = 0;; ++below) {
    // Where the slope would vanish with this many coefficients below c.
    const double root = (total - l1 / l2 * static_cast<double>(2 * below - count)) / count;
    if (below == count || root <= w[below]) return below > 0 ? std::max(root, w[below - 1]) : root;
  }
}

}  // namespace

double least_penalty_shift(const SeparablePenalty& penalty, const Coordinates& coordinates,
                           const Vector& x, Index j) {
  Vector w;
  w.reserve(coordinates.outputs());
  for (Index at = j; at < coordinates.size(); at += coordinates.stride()) w.push_back(x[at]);
  std::ranges::sort(w);
  double total = std::reduce(w.begin(), w.end());
  double ridge = penalty.ridge()[j];
  if (const RidgeBlocks& blocks = penalty.ridge_blocks(); blocks.couples(j)) {
    double slope = ridge * total;
    for (Index first = 0; first < coordinates.size(); first += coordinates.stride())
      slope += blocks.row_product(j, std::span(x).subspan(first));
    ridge += blocks.diagonal(j);
    total = slope / ridge;
  }
  const auto [low, high] = penalty.bounds(j);
  return std::min(std::max(best_shift(w, total, penalty.l1()[j], ridge), w.back() - high),
                  w.front() - low);
}

void shift_classes_to_least_penalty(const Problem& problem, Result& result) {
  const Coordinates& coordinates = problem.coordinates;
  if (coordinates.outputs() == 1 || !problem.penalty.separable()) return;
  const SeparablePenalty& penalty = *problem.penalty.separable();
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (penalty.l1()[j] == 0 || penalty.ridge_blocks().couples(j)) continue;
    const double shift = least_penalty_shift(penalty, coordinates, result.x, j);
    for (Index at = j; shift != 0 && at < coordinates.size(); at += coordinates.stride()) {
      const double old = result.x[at];
      const double now = result.x[at] = old - shift;
      result.gradient[at] -= penalty.ridge()[j] * shift;
      result.objective += penalty.l1()[j] * (std::abs(now) - std::abs(old)) +
                          penalty.ridge()[j] / 2 * (square(now) - square(old));
    }
  }
  result.history.back() = result.objective;
}

void centre_classes(const Coordinates& coordinates, const Penalty& any_penalty, Vector& x) {
  const SeparablePenalty* penalty = any_penalty.elastic_net();
  for (Index j = 0; penalty && j < coordinates.features(); ++j) {
    if (penalty->has_kink(j) || (penalty->has_kinks() && penalty->ridge_blocks().couples(j)))
      continue;
    double total = 0;
    for (Index at = j; at < coordinates.size(); at += coordinates.stride()) total += x[at];
    for (Index at = j; at < coordinates.size(); at += coordinates.stride()) {
      x[at] -= total / coordinates.outputs();
    }
  }
  if (!coordinates.has_intercept()) return;
  // It is the intercepts in X's own units that are to sum to zero.
  double total = 0;
  for (const double intercept : coordinates.to_model(x).intercept) total += intercept;
  for (Index at = coordinates.features(); at < coordinates.size(); at += coordinates.stride()) {
    x[at] -= total / coordinates.outputs();
  }
}

}  // namespace fastfit
