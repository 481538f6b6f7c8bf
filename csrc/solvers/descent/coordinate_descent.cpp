#include "solvers/descent/coordinate_descent.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "design/passes/gram.hpp"
#include "model/objectives/quadratic_objective.hpp"
#include "solvers/descent/column_descent.hpp"
#include "solvers/descent/gram_descent.hpp"
#include "solvers/descent/group_descent.hpp"
#include "solvers/descent/level_descent.hpp"
#include "solvers/plan.hpp"
#include "solvers/smooth/quasi_newton.hpp"

namespace fastfit {
namespace {

// Newton's steps converge in under ten, unless levels without curvature keep them short.
constexpr Index kSlowIterations = 15;

// The model that bounds each level's step, where the dense one may need that.
std::unique_ptr<DescentModel> bounded_model(const Objective& objective, const Shape& shape,
                                            const Coordinates& coordinates,
                                            const LossTraits& loss) {
  const bool may_help = loss.saturates && loss.outputs == 1 && objective.reads_rows() &&
                        plan_for({shape, nullptr, loss}).has_many_levels;
  return may_help ? std::make_unique<LevelDescent>(objective, shape, coordinates, loss) : nullptr;
}

// A fit with only bounds is a smooth one in most variables, and like those it starts on a sample.
std::unique_ptr<DescentModel> gram_model(const Objective& objective, const Coordinates& coordinates,
                                         const Task& task) {
  const bool samples =
      task.penalty.traits.has_bounds && task.strength.l1 == 0 && !task.loss.is_quadratic;
  return std::make_unique<GramDescent>(objective, coordinates,
                                       samples ? sampling_interval(objective, coordinates) : 1);
}

// `rows` is null where they are not at hand.
std::unique_ptr<DescentModel> group_model(const Objective& objective, const Dataset* rows,
                                          const Coordinates& coordinates, const Task& task,
                                          const Plan& plan) {
  const bool is_dense =
      rows ? plan.multiplies_by_hessian : plan.stores_hessian || !objective.reads_rows();
  const bool by_levels = !is_dense && plan.has_many_levels && coordinates.outputs() == 1;
  const bool by_rows = !is_dense && !by_levels && rows != nullptr;
  std::shared_ptr<const RoundedColumns> rounded;
  if (by_rows && RoundedColumns::suit(rows->x))
    rounded = std::make_shared<RoundedColumns>(*rows, coordinates);
  const auto make_hessian = [=, &objective, &coordinates, &family = task.family](
                                const Vector& x, const Vector& violations) {
    if (by_levels) return level_hessian(objective, coordinates, x, objective.imbalance(violations));
    return by_rows ? row_hessian(*rows, rounded.get(), coordinates, family, x)
                   : dense_hessian(objective, x);
  };
  const double reach = task.loss.is_quadratic ? INFINITY : 30 * task.z_scale;
  const double renewal =
      by_levels || by_rows ? 0 : objective.hessian_cost(1) / objective.pass_cost(1);
  return std::make_unique<GroupDescent>(make_hessian, coordinates, reach, renewal);
}

}  // namespace

CoordinateDescent::CoordinateDescent(std::unique_ptr<Objective> objective,
                                     const Coordinates& coordinates, const Task& task, Vector start)
    : coordinates_(coordinates),
      traits_(task.loss),
      objective_(std::move(objective)),
      x_(std::move(start)),
      loss_at_x_(objective_->evaluate(x_, 1)) {
  const Shape& shape = task.source.shape();
  const Plan plan = plan_for({shape, nullptr, traits_});
  if (task.penalty.traits.has_groups) {
    model_ = group_model(*objective_, nullptr, coordinates, task, plan);
  } else if (objective_->reads_rows() && !plan.stores_hessian) {
    model_ = std::make_unique<LevelDescent>(*objective_, shape, coordinates, traits_);
  } else {
    model_ = gram_model(*objective_, coordinates, task);
    bounded_model_ = bounded_model(*objective_, shape, coordinates, traits_);
  }
}

CoordinateDescent::CoordinateDescent(const Dataset& data, const Coordinates& coordinates,
                                     const Task& task, Vector start)
    : coordinates_(coordinates), traits_(task.loss), x_(std::move(start)) {
  const Plan plan = plan_for({data, &data.x, traits_});
  const bool has_groups = task.penalty.traits.has_groups;
  if (traits_.is_quadratic && (has_groups ? plan.multiplies_by_hessian : plan.stores_hessian)) {
    const Scaling& scaling = coordinates.scaling();
    objective_ = std::make_unique<QuadraticObjective>(
        moments_from_gram(data, scaling, gram_matrix(data, scaling)), coordinates);
  } else {
    objective_ = std::make_unique<LinearObjective>(data, coordinates, task.family);
  }
  if (has_groups) {
    model_ = group_model(*objective_, &data, coordinates, task, plan);
  } else if (plan.stores_hessian) {
    model_ = gram_model(*objective_, coordinates, task);
    bounded_model_ = bounded_model(*objective_, data, coordinates, traits_);
  } else if (plan.has_many_levels) {
    model_ = std::make_unique<LevelDescent>(*objective_, data, coordinates, traits_, true);
  } else {
    model_ = std::make_unique<ColumnDescent>(data, coordinates, task.family);
  }
  loss_at_x_ = objective_->evaluate(x_, 1);
}

// Backtracks until the objective falls by a share of what the model's linear part promises.
bool CoordinateDescent::step_towards(const Problem& problem, const Point& from,
                                     const Vector& target) {
  const Vector direction = moved(target, -1, from.x);
  const double l1 = problem.penalty.kinked_value(from.x);
  const double promised = dot(from.gradient, direction) + problem.penalty.kinked_value(target) - l1;
  double step = 1;
  for (int tries = 0; tries < 40; ++tries, step /= 3) {
    Vector x = tries == 0 ? target : moved(from.x, step, direction);
    if (x == from.x) return false;
    Evaluation loss = objective_->evaluate(x, 1);
    const double change =
        problem.add_ridge(loss, x).value + problem.penalty.kinked_value(x) - from.value - l1;
    if (!traits_.is_quadratic && !(change <= 0.01 * step * promised + problem.noise(from))) {
      wasted_passes_ += 2;
      continue;
    }
    if (!traits_.is_quadratic)
      model_->learn(moved(x, -1, x_), moved(loss.gradient, -1, loss_at_x_.gradient));
    x_ = std::move(x);
    loss_at_x_ = std::move(loss);
    return true;
  }
  return false;
}

Result CoordinateDescent::solve(const Penalty& penalty, const Certificate& certificate,
                                const Options& options) {
  if (penalty.is_convex()) return solve_convex(penalty, certificate, options);
  if (!traits_.is_quadratic) throw std::invalid_argument("MCP and SCAD need the squared loss");
  return solve_reweighted(penalty, certificate, options);
}

Result CoordinateDescent::solve_convex(const Penalty& penalty, const Certificate& certificate,
                                       const Options& options) {
  const Problem problem{*objective_, penalty, coordinates_, traits_, 1};
  // A direct solve of an exact model goes to rounding level, and is made even from a good start.
  const bool exact = traits_.is_quadratic && model_->is_direct();
  const double rounding = 1e-15 * (std::sqrt(2 * certificate.null_objective) + norm(x_));
  // With no L1 term most variables are in use, and each step factors their Hessian anyway.
  const double factoring = certificate.by_gradient ? std::pow(coordinates_.size(), 3) / 8 : 0;
  const bool cheap = model_->renewal_passes() == 0 || objective_->hessian_cost(1) < 2e6 + factoring;
  Progress progress(options);
  double tightening = 1;
  double best = INFINITY;
  for (Index iteration = 0, idle = 0;; ++iteration) {
    const Point point = problem.add_ridge(loss_at_x_, x_);
    const double measure = certificate.measure(problem, point);
    progress.result().derivative_rms = point.derivative_rms;
    progress.result().gradient = loss_at_x_.gradient;
    const bool trusted = iteration > 0 || !exact || options.max_iter == 0;
    if (!progress.record(x_, problem.total(point), measure, trusted)) break;
    const double violation = largest_magnitude(penalty.violations(point.x, point.gradient));
    const bool gained_a_digit = violation < best / 10;
    idle = violation < best ? 0 : idle + 1;
    best = std::min(best, violation);

    if (iteration == kSlowIterations && bounded_model_) model_ = std::move(bounded_model_);
    // Two steps a penalty are usual with a fresh model; more are put down to its age. A fit that
    // starts far off and goes to many digits needs more in any case.
    wasted_passes_ += iteration >= 2 && !(certificate.by_gradient && gained_a_digit) ? 1 : 0;
    const bool renew =
        !traits_.is_quadratic && (cheap || wasted_passes_ > model_->renewal_passes() / 2);
    if (renew) wasted_passes_ = 0;
    const double needed = certificate.violation_for(problem, point, options.tol);
    const double accuracy = exact ? 4 * rounding
                            : traits_.is_quadratic
                                ? std::max(tightening * std::min(needed, violation / 2), rounding)
                                : violation * (model_->is_direct() ? 1e-4 : 0.05);
    tightening /= 3;
    const Vector target =
        model_->minimize(penalty, point, renew, accuracy, std::min<Index>(options.max_iter, 1000));
    const bool at_rounding = idle > 5 && problem.optimality(point) < 1e-7;
    if (at_rounding || (!step_towards(problem, point, target) && trusted)) {
      progress.stall();
      break;
    }
  }
  return std::move(progress.result());
}

}  // namespace fastfit
