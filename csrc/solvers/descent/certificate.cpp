#include "solvers/descent/certificate.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "model/penalties/group_penalty.hpp"

namespace fastfit {
namespace {

// The dual point is the residual times s. With c = −gradient of the loss, the gap is
// loss·(1 − s)² + Σ [penalty(x) + its conjugate(s·c) − s·c·x]. The diagonal ridge may count as
// penalty or, through added rows, as loss; each gives a valid gap, and each is the tighter one
// somewhere. The ridge's blocks, and the ridge within a group, always count as loss.
class DualityGap {
 public:
  DualityGap(const Penalty& penalty, const Point& point, double y_size, bool ridge_as_loss)
      : net_(elastic_net_of(penalty)),
        grouped_(penalty.grouped()),
        point_(point),
        y_size_(y_size),
        ridge_as_loss_(ridge_as_loss),
        loss_(point.value) {
    if (grouped_) violations_ = penalty.violations(point.x, point.gradient);
    for_each_term([&](const auto& term) { prepare(term); });
  }

  double value() const {
    double gap = loss_ * square(1 - s_);
    for_each_term([&](const auto& term) { gap += gap_of(term); });
    return std::max(gap, 0.0);
  }

 private:
  // Calls visit() with each group, and with each variable that is in none.
  template <class Visit>
  void for_each_term(const Visit& visit) const {
    if (grouped_) {
      std::ranges::for_each(grouped_->groups(), visit);
      std::ranges::for_each(grouped_->ungrouped(), visit);
    } else {
      std::ranges::for_each(std::views::iota(Index{0}, std::ssize(point_.x)), visit);
    }
  }

  double ridge(Index j) const { return ridge_as_loss_ ? 0 : net_.ridge()[j]; }
  double descent(Index j) const { return ridge(j) * point_.x[j] - point_.gradient[j]; }
  bool is_negligible(double l1) const { return l1 <= 1e-11 * y_size_; }
  bool is_unpenalised(Index j) const { return ridge(j) == 0 && is_negligible(net_.l1()[j]); }

  // The residual must be orthogonal to an unpenalised column. The solver projects it, by solving
  // for the variable; what that leaves is charged as if the variable could be off by this much.
  double far(Index j) const { return std::abs(point_.x[j]) + 100 * y_size_; }

  void prepare(Index j) {
    if (point_.x[j] != 0) loss_ -= ridge(j) * square(point_.x[j]) / 2;
    const double c = descent(j);
    if (!(s_ * std::abs(c) > net_.l1()[j]) || ridge(j) > 0 || is_unpenalised(j)) return;
    // A near bound keeps the conjugate small without any scaling.
    if (std::abs(net_.bounds(j).end(c)) > far(j)) s_ = net_.l1()[j] / std::abs(c);
  }

  double gap_of(Index j) const {
    const double x = point_.x[j];
    if (is_unpenalised(j)) return std::abs(net_.violation(j, x, point_.gradient[j])) * far(j);
    const double c = s_ * descent(j);
    if (x == 0 && std::abs(c) <= net_.l1()[j]) return 0;
    const auto term = [&](double at) {
      return at == 0 ? 0 : net_.l1()[j] * std::abs(at) + ridge(j) * at * at / 2 - c * at;
    };
    if (ridge(j) > 0) return term(x) - term(net_.shrunk(j, c / ridge(j), 1 / ridge(j)));
    const Interval bounds = net_.bounds(j);
    const bool is_stopped = std::abs(c) > net_.l1()[j] && std::abs(bounds.end(c)) <= far(j);
    return term(x) - term(is_stopped ? bounds.end(c) : bounds.clamp(0));
  }

  // The part of c that the group's norm must answer, for a group in use. The rest presses variables
  // against their bounds, which adds nothing to the gap.
  double correlation(const Group& group, Index i, double length) const {
    const Index j = group.variables[i];
    return group.level * square(group.weights[i]) * point_.x[j] / length - violations_[j];
  }

  void prepare(const Group& group) {
    if (is_negligible(group.level)) return;
    const double length = group.length(point_.x);
    double squares = length > 0 ? 0 : square(grouped_->dual_norm(group, point_.gradient));
    for (Index i = 0; length > 0 && i < std::ssize(group.variables); ++i)
      squares += square(correlation(group, i, length) / group.weights[i]);
    s_ = std::min(s_, group.level / std::sqrt(squares));
  }

  double gap_of(const Group& group) const {
    const double length = group.length(point_.x);
    double gap = 0;
    if (is_negligible(group.level)) {
      for (const Index j : group.variables) gap += std::abs(violations_[j]) * far(j);
      return gap;
    }
    for (Index i = 0; length > 0 && i < std::ssize(group.variables); ++i)
      gap -= s_ * correlation(group, i, length) * point_.x[group.variables[i]];
    return gap + group.level * length;
  }

  const SeparablePenalty& net_;
  const GroupPenalty* grouped_;
  const Point& point_;
  double y_size_;
  bool ridge_as_loss_;
  Vector violations_;  // Only with groups.
  double loss_;
  double s_ = 1;
};

// Half of alpha in variable j's units, but not so little that rounding hides it.
double allowance(const Problem& problem, const Point& point, Index j) {
  const Strength strength = elastic_net_of(problem.penalty).strength();
  const double alpha = (strength.l1 + strength.l2) * problem.coordinates.penalty_unit(j);
  return std::max(alpha / 2, 1e-7 * point.derivative_rms);
}

}  // namespace

double Certificate::measure(const Problem& problem, const Point& point) const {
  if (by_gradient) return problem.optimality(point);
  const auto tangent = problem.penalty.is_convex() ? nullptr : problem.penalty.majorant(point.x);
  const Penalty& penalty = tangent ? *tangent : problem.penalty;
  const Strength strength = elastic_net_of(penalty).strength();
  const double alpha = strength.l1 + strength.l2;
  if (has_gap) {
    if (null_objective == 0) return std::min(problem.total(point), 1.0);
    const double y_size = std::sqrt(2 * null_objective);
    double gap = DualityGap(penalty, point, y_size, true).value();
    if (strength.l2 > 0) gap = std::min(gap, DualityGap(penalty, point, y_size, false).value());
    return gap / null_objective;
  }
  const Coordinates& coordinates = problem.coordinates;
  const Vector violations = penalty.violations(point.x, point.gradient);
  double largest = 0;
  for (Index k = 0; k < coordinates.outputs(); ++k) {
    const Index first = k * coordinates.stride();
    // In X's own units, the intercept's gradient adds to a column's through the column's mean.
    const double intercept = std::abs(point.gradient[first + coordinates.features()]);
    for (Index j = 0; j < coordinates.features(); ++j) {
      if (!coordinates.is_free(j)) continue;
      const double mean =
          std::min(std::abs(coordinates.mean(j)) * coordinates.inverse_unit(j), 1e3);
      const double violation = std::abs(violations[first + j]);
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
  if (by_gradient) return tol * point.derivative_rms;
  if (has_gap) {
    double length = std::sqrt(2 * null_objective);
    if (const GroupPenalty* grouped = problem.penalty.grouped()) {
      // With whole lengths, a wide path ends at a quarter of `tol`, and takes a tenth longer.
      for (const Group& group : grouped->groups()) length += group.length(point.x) / 3;
      for (const Index j : grouped->ungrouped()) length += std::abs(point.x[j]);
    } else {
      for (const double x : point.x) length += std::abs(x);
    }
    return length > 0 ? tol * null_objective / length : 0;
  }
  double least = point.derivative_rms * (strict ? std::sqrt(tol) : 1);
  for (Index j = 0; j < problem.coordinates.features(); ++j) {
    if (problem.coordinates.is_free(j)) least = std::min(least, allowance(problem, point, j));
  }
  return std::sqrt(tol) * least;
}

}  // namespace fastfit
