// A concave penalty is minimised by its tangents, each a lasso with other weights. That is a
// fixed-point iteration on the point of tangency, and slow where the loss barely outweighs the
// penalty's concavity. So the point is extrapolated, for as long as that lowers the objective.
#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/descent/anderson.hpp"
#include "solvers/descent/coordinate_descent.hpp"

namespace fastfit {
namespace {

// The recent solutions, and the step to each from its point of tangency.
class Tangencies {
 public:
  bool can_extrapolate() const { return steps_.size() > 1; }

  void add(const Vector& tangency, const Vector& solution) {
    constexpr Index kMemory = 5;
    if (std::ssize(steps_) == kMemory) {
      solutions_.erase(solutions_.begin());
      steps_.erase(steps_.begin());
    }
    solutions_.push_back(solution);
    steps_.push_back(moved(solution, -1, tangency));
  }

  // Anderson's point, unless that lies behind. It is then a saddle, which momentum helps to leave.
  Vector extrapolated() const {
    const Vector& last = solutions_.back();
    const Vector shares = cancelling_shares(steps_);
    Vector ahead(last.size());
    for (Index k = 0; k < std::ssize(shares); ++k)
      axpy(shares[k], moved(solutions_[k], -1, last), ahead);
    if (!(dot(ahead, steps_.back()) > 0)) ahead = moved(last, -1, solutions_.end()[-2]);
    return moved(last, 1, ahead);
  }

 private:
  std::vector<Vector> solutions_;
  std::vector<Vector> steps_;
};

}  // namespace

Result CoordinateDescent::solve_reweighted(const Penalty& penalty, const Certificate& certificate,
                                           const Options& options) {
  const Problem problem{*objective_, penalty, coordinates_, traits_, 1};
  Options patient = options;
  patient.stall_after = Options().stall_after;  // No other method would be quicker.
  Progress progress(patient);
  Tangencies recent;
  double best = INFINITY;
  for (Index idle = 0;;) {
    const Point point = problem.add_ridge(loss_at_x_, x_);
    const double objective = problem.total(point);
    progress.result().derivative_rms = point.derivative_rms;
    progress.result().gradient = loss_at_x_.gradient;
    if (!progress.record(x_, objective, certificate.measure(problem, point))) break;
    const double violation = largest_magnitude(penalty.violations(point.x, point.gradient));
    idle = violation < best ? 0 : idle + 1;
    best = std::min(best, violation);

    if (idle > 20 && problem.optimality(point) < 1e-10) {
      progress.stall();
      break;
    }

    // The next tangent moves the solution anyway, so each is worth only a few digits.
    const auto solve_at = [&](const Vector& tangency) {
      x_ = model_->minimize(*penalty.majorant(tangency), point, false, violation / 100, 1000);
      loss_at_x_ = objective_->evaluate(x_, 1);
      recent.add(tangency, x_);
    };
    if (recent.can_extrapolate()) {
      solve_at(recent.extrapolated());
      const double rounding = problem.noise(point) + 1e-14 * certificate.null_objective;
      if (x_ != point.x && problem.total(problem.add_ridge(loss_at_x_, x_)) <= objective + rounding)
        continue;
      recent = {};
    }
    solve_at(point.x);
    if (x_ == point.x) {
      progress.stall();
      break;
    }
  }
  return std::move(progress.result());
}

}  // namespace fastfit
