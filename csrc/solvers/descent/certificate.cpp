#include "solvers/descent/certificate.hpp"

#include <algorithm>
#include <cmath>

namespace fastfit {
namespace {

// The dual point is the residual times s. With c = −gradient of the loss, the gap is
// loss·(1 − s)² + Σ [penalty(x) + its conjugate(s·c) − s·c·x]. The ridge term may count as penalty
// or, through added rows, as loss; each gives a valid gap, and each is the tighter one somewhere.
double duality_gap(const SeparablePenalty& penalty, const Point& point, double y_size,
                   bool ridge_as_loss) {
  const auto ridge = [&](Index j) { return ridge_as_loss ? 0 : penalty.ridge()[j]; };
  const auto descent = [&](Index j) { return ridge(j) * point.x[j] - point.gradient[j]; };
  const auto feasible_descent = [&](Index j) {
    return penalty.is_positive(j) ? descent(j) : std::abs(descent(j));
  };
  const auto unpenalised = [&](Index j) {
    return ridge(j) == 0 && penalty.l1()[j] <= 1e-11 * y_size;
  };
  double s = 1;
  double loss = point.value;
  for (Index j = 0; j < std::ssize(point.x); ++j) {
    if (s * feasible_descent(j) > penalty.l1()[j] && ridge(j) == 0 && !unpenalised(j))
      s = penalty.l1()[j] / feasible_descent(j);
    if (point.x[j] != 0) loss -= ridge(j) * square(point.x[j]) / 2;
  }
  double gap = loss * square(1 - s);
  for (Index j = 0; j < std::ssize(point.x); ++j) {
    const double x = point.x[j];
    if (unpenalised(j)) {
      // The residual must be orthogonal to this column. The solver projects it, by solving for the
      // variable; what that leaves is charged as if the variable could be off by 100 times y's
      // size.
      gap += std::abs(penalty.violation(j, x, point.gradient[j])) * (std::abs(x) + 100 * y_size);
      continue;
    }
    if (x != 0) gap += penalty.l1()[j] * std::abs(x) + ridge(j) * x * x / 2 - s * descent(j) * x;
    if (ridge(j) > 0)
      gap += square(std::max(s * feasible_descent(j) - penalty.l1()[j], 0.0)) / (2 * ridge(j));
  }
  return std::max(gap, 0.0);
}

// Half of alpha in variable j's units, but not so little that rounding hides it.
double allowance(const Problem& problem, const Point& point, Index j) {
  const Strength strength = require_separable(problem.penalty).strength();
  const double alpha = (strength.l1 + strength.l2) * problem.coordinates.penalty_unit(j);
  return std::max(alpha / 2, 1e-7 * point.derivative_rms);
}

}  // namespace

double Certificate::measure(const Problem& problem, const Point& point) const {
  const SeparablePenalty& penalty = require_separable(problem.penalty);
  const double alpha = penalty.strength().l1 + penalty.strength().l2;
  if (has_gap) {
    if (null_objective == 0) return std::min(problem.total(point), 1.0);
    const double y_size = std::sqrt(2 * null_objective);
    double gap = duality_gap(penalty, point, y_size, true);
    if (penalty.strength().l2 > 0) gap = std::min(gap, duality_gap(penalty, point, y_size, false));
    return gap / null_objective;
  }
  const Coordinates& coordinates = problem.coordinates;
  double largest = 0;
  for (Index k = 0; k < coordinates.outputs(); ++k) {
    const Index first = k * coordinates.stride();
    // In X's own units, the intercept's gradient adds to a column's through the column's mean.
    const double intercept = std::abs(point.gradient[first + coordinates.features()]);
    for (Index j = 0; j < coordinates.features(); ++j) {
      if (!coordinates.is_free(j)) continue;
      const double mean =
          std::min(std::abs(coordinates.mean(j)) * coordinates.inverse_unit(j), 1e3);
      const double violation =
          std::abs(penalty.violation(first + j, point.x[first + j], point.gradient[first + j]));
      largest = std::max(largest, (violation + mean * intercept) / allowance(problem, point, j));
    }
    largest =
        std::max(largest, 2 * intercept /
                              std::clamp(alpha, 1e-7 * point.derivative_rms, point.derivative_rms));
  }
  if (point.derivative_rms == 0) largest = 0;
  // Near a perfect fit, rounding may put the first measure out of reach.
  const double general = problem.optimality(point);
  return std::max(std::min(square(largest), 1e3 * general), strict ? general : 0);
}

double Certificate::violation_for(const Problem& problem, const Point& point, double tol) const {
  if (has_gap) {
    double length = std::sqrt(2 * null_objective);
    for (const double x : point.x) length += std::abs(x);
    return length > 0 ? tol * null_objective / length : 0;
  }
  double least = point.derivative_rms * (strict ? std::sqrt(tol) : 1);
  for (Index j = 0; j < problem.coordinates.features(); ++j) {
    if (problem.coordinates.is_free(j)) least = std::min(least, allowance(problem, point, j));
  }
  return std::sqrt(tol) * least;
}

}  // namespace fastfit
