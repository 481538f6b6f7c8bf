#include "solvers/descent/descent_path.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/families/several_targets.hpp"
#include "solvers/diagnostics/certify.hpp"
#include "solvers/diagnostics/class_shift.hpp"

namespace fastfit {
namespace {

// Coordinate descent's certificate compares a violation with the penalty, but settles for this
// share of the rows' loss derivatives where the penalty is weaker.
constexpr double kSettledViolation = 3e-10;

void ignore(Index /*position*/, const Result& /*result*/) {}

// Without an L1 term, only a bound at zero keeps a column out of use. Where few have one, a working
// set would be a copy of nearly all of X.
Index most_working_columns(const Task& task, const Plan& plan) {
  if (task.strength.l1 > 0 || !task.penalty.traits.has_bounds) return plan.most_working_columns;
  const Index features = task.source.shape().features();
  Index signed_features = 0;
  for (Index j = 0; j < features; ++j) {
    const auto [low, high] = task.penalty.bounds(j);
    signed_features += low == 0 || high == 0;
  }
  return 2 * signed_features > features ? plan.most_working_columns : 0;
}

// The least penalty on any free variable, at unit strength.
Strength weakest_penalty(const Task& task, const Coordinates& coordinates) {
  const auto unit = task.penalty.at({1, 1}, coordinates);
  const Vector& l1 = elastic_net_of(*unit).l1();
  Strength weakest{1e300, 1e300};
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (coordinates.is_free(j))
      weakest = {std::min(weakest.l1, l1[j]), std::min(weakest.l2, unit->ridge()[j])};
  }
  return weakest;
}

}  // namespace

DescentPath::DescentPath(Setup& setup, Index alphas, bool from_null_model)
    : setup_(setup),
      task_(setup.task),
      coordinates_(setup.coordinates(0)),
      objective_(task_.source.objective(coordinates_, task_.family)),
      certificate_{task_.loss.is_quadratic, 0, alphas == 1 || objective_->pass_cost(1) < 2e5} {
  const PenaltyTraits& penalty = task_.penalty.traits;
  certificate_.by_gradient =
      !certificate_.has_gap && alphas == 1 && !from_null_model && task_.strength.l1 == 0;
  std::optional<Vector> offered = offered_start(from_null_model);
  has_warm_start_ = offered.has_value();
  Vector start = offered ? std::move(*offered) : null_point();
  for (Index k = 0; certificate_.has_gap && k < task_.loss.outputs; ++k) {
    const Index y = task_.source.shape().target(k);
    const double y_scale = setup.summary.scaling.scale[y];
    certificate_.null_objective +=
        setup.summary.squares[y] / setup.summary.weight / y_scale / y_scale / 2;
  }
  // Bounds that exclude zero leave a constant y with something to fit.
  if (certificate_.has_gap && certificate_.null_objective == 0 && penalty.has_bounds)
    certificate_.null_objective = objective_->evaluate(null_point(), 1).value;
  solver_ =
      std::make_unique<DescentSolver>(task_, coordinates_, most_working_columns(task_, setup.plan),
                                      setup.moments, std::move(start));
  setup.moments.reset();
  if (has_warm_start_ || !(from_null_model || goes_by_steps())) return;
  Options tight;
  tight.max_iter = 100;  // A start need not be exact.
  tight.tol = task_.loss.is_quadratic ? 1e-9 : 1e-11;
  Certificate strict = certificate_;
  strict.strict = true;
  strict.by_gradient = false;
  solver_->solve({{kProhibitive, 0}}, strict, tight, ignore);
}

Vector DescentPath::within_bounds(const LinearModel& model) const {
  Vector point = coordinates_.from_model(model);
  if (task_.penalty.traits.has_bounds)
    elastic_net_of(*task_.penalty.at({0, 0}, coordinates_)).snap(point);
  return point;
}

std::optional<Vector> DescentPath::offered_start(bool from_null_model) const {
  const Request& request = setup_.request;
  const bool is_kinked = task_.loss.curvature == 0;
  if (!request.start || (from_null_model && !is_kinked)) return std::nullopt;
  Vector offered = within_bounds(*request.start);
  if (task_.loss.is_quadratic || is_kinked || request.options.max_iter == 0) return offered;
  // A start worse than the null model may lie where the loss is flat, and Newton's method is lost.
  const Vector null = null_point();
  if (objective_->evaluate(offered, 1).value <= objective_->evaluate(null, 1).value) return offered;
  return std::nullopt;
}

double DescentPath::entry_level() const {
  const auto unit = task_.penalty.at({1, 0}, coordinates_);
  Vector gradient = solver_->evaluation().gradient;
  unit->ridge_blocks().add_product(solver_->point(), gradient);
  double largest = 0;
  for (const double level : entry_levels(coordinates_, *unit, gradient)) {
    if (std::isfinite(level)) largest = std::max(largest, level);
  }
  return largest;
}

// Working sets stay small only if alpha falls by steps. A concave penalty has local minima, and the
// one that the path leads to is the one that is wanted.
bool DescentPath::goes_by_steps() const {
  return solver_->uses_working_sets() || task_.penalty.traits.is_concave;
}

// Rough fits lead from the null model.
void DescentPath::solve_alphas_above(double alpha) {
  const Strength unit = task_.strength;
  if (has_warm_start_ || !goes_by_steps() || unit.l1 == 0 || alpha == 0) return;
  const bool is_concave = task_.penalty.traits.is_concave;
  const double ratio = is_concave ? 0.9 : 0.5;
  const double first = entry_level() / unit.l1;
  const double last = std::max(alpha * (is_concave ? 1.01 : 1.5), first / 5000);
  std::vector<Strength> steps;
  for (Index k = 1; first * std::pow(ratio, k) > last; ++k)
    steps.push_back(unit.times(first * std::pow(ratio, k)));
  Options rough = setup_.request.options;
  if (!is_concave) rough.tol = std::max(rough.tol, 1e-3);
  solver_->solve(steps, certificate_, rough, ignore);
}

// The duality gap is relative to the null model, and so is the rounding of moments. A row of totals
// can make that objective many powers of ten larger than the fit's.
bool DescentPath::is_small_beside_null(const Result& result) const {
  const double error = (result.optimality + 1e-9) * certificate_.null_objective;
  const double allowed = 1e4 * std::max(setup_.request.options.tol, 1e-6) * result.objective;
  return result.stop == Stop::converged && error > allowed;
}

Fit DescentPath::certified(Strength strength, Result result, const Options& options) const {
  const Task task = task_.at(strength);
  // Given moments may be those of other rows than the source's.
  const Objective& objective = setup_.moments_were_given ? solver_->objective() : *objective_;
  if (is_small_beside_null(result) && (objective.reads_rows() || setup_.moments_were_given))
    result.stop = Stop::stalled;
  const auto penalty = task.penalty.at(strength, coordinates_);
  const Problem problem{objective, *penalty, coordinates_, task.loss, task.z_scale};
  if (task.loss.is_quadratic) {  // Moments cannot show what the rows do.
    result = with_gradient(problem, std::move(result));
  } else {
    result.gradient = problem.add_ridge({0, std::move(result.gradient)}, result.x).gradient;
  }
  const Solver solver = [&](const Problem& posed, Vector start, const Options& own) {
    // Nothing else finishes the levels of a fit that is small beside the null model.
    Certificate certificate = certificate_;
    if (certificate.has_gap && setup_.plan.has_many_levels) {
      const double null = certificate.null_objective;
      certificate.null_objective =
          std::clamp(100 * posed.total(posed.at(start)), 1e-12 * null, null);
    }
    Result found =
        descend(task, posed, certificate, most_working_columns(task, setup_.plan_of_path(1)),
                std::move(start), own);
    if (certificate.null_objective < certificate_.null_objective)
      found.optimality *= certificate.null_objective / certificate_.null_objective;
    return found;
  };
  if (certificate_.by_gradient) return certify(task, problem, std::move(result), options, solver);
  return certify(task, problem, Solved{std::move(result), kSettledViolation}, options, solver);
}

void DescentPath::solve(const Vector& alphas, const ReportFit& report) {
  solve_alphas_above(alphas[0]);
  std::vector<Strength> strengths;
  for (const double alpha : alphas) strengths.push_back(task_.strength.times(alpha));
  const Options options = setup_.options_in(coordinates_);
  const Strength weakest = weakest_penalty(task_, coordinates_);
  const auto own_certificate_holds = [&](const Result& result, Strength strength) {
    return !certificate_.by_gradient && result.stop != Stop::stalled &&
           !is_small_beside_null(result) &&
           penalty_certifies(strength.l1 * weakest.l1 / result.derivative_rms,
                             strength.l2 * weakest.l2 / task_.loss.curvature, kSettledViolation, 0);
  };
  // Results come from any thread, so those that need more wait until the path's end.
  std::vector<std::optional<Result>> waiting(alphas.size());
  solver_->solve(strengths, certificate_, options, [&](Index k, Result result) {
    if (!own_certificate_holds(result, strengths[k])) {
      waiting[k] = std::move(result);
      return;
    }
    if (has_classes(task_.loss))
      centre_classes(coordinates_, *task_.penalty.at(strengths[k], coordinates_), result.x);
    report(k, {coordinates_.to_model(result.x), std::move(result)});
  });
  for (Index k = 0; k < std::ssize(waiting); ++k) {
    if (std::optional<Result>& result = waiting[k])
      report(k, certified(strengths[k], std::move(*result), options));
  }
}

}  // namespace fastfit
