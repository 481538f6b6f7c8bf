#include "solvers/descent/descent_path.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/diagnostics/certify.hpp"
#include "solvers/diagnostics/class_shift.hpp"

namespace fastfit {
namespace {

// Coordinate descent's certificate compares a violation with the penalty, but settles for this
// share of the rows' loss derivatives where the penalty is weaker.
constexpr double kSettledViolation = 3e-10;

void ignore(Index /*position*/, const Result& /*result*/) {}

// The least penalty on any free variable, at unit strength.
Strength weakest_penalty(const Task& task, const Coordinates& coordinates) {
  const auto unit = task.penalty.at({1, 1}, coordinates);
  const Vector& l1 = require_separable(*unit).l1();
  Strength weakest{1e300, 1e300};
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (coordinates.is_free(j))
      weakest = {std::min(weakest.l1, l1[j]), std::min(weakest.l2, unit->ridge()[j])};
  }
  return weakest;
}

// Gives a result the gradient and the derivatives of the problem's own objective.
Result with_gradient(const Problem& problem, Result result) {
  Point point = problem.at(result.x);
  result.gradient = std::move(point.gradient);
  result.derivative_rms = point.derivative_rms;
  return result;
}

}  // namespace

DescentPath::DescentPath(Setup& setup, Index alphas, bool from_null_model)
    : setup_(setup),
      task_(setup.task),
      coordinates_(setup.coordinates(0)),
      objective_(task_.source.objective(coordinates_, task_.family)),
      certificate_{task_.loss.is_quadratic, 0, alphas == 1 || objective_->pass_cost(1) < 2e5} {
  if (certificate_.has_gap) {
    const Index y = task_.source.shape().target(0);
    const double y_scale = setup.summary.scaling.scale[y];
    certificate_.null_objective =
        setup.summary.squares[y] / setup.summary.weight / y_scale / y_scale / 2;
  }
  std::optional<Vector> offered = offered_start(from_null_model);
  has_warm_start_ = offered.has_value();
  Vector start = offered ? std::move(*offered) : coordinates_.from_model(setup.null_model());
  if (has_warm_start_) {
    const auto limits = task_.penalty.at({0, 0}, coordinates_);
    limits->prox(limits->all_blocks(), 0, start);
  }
  solver_ = std::make_unique<DescentSolver>(task_, coordinates_, setup.plan.most_working_columns,
                                            setup.moments, std::move(start));
  setup.moments.reset();
  if (has_warm_start_ || !(from_null_model || solver_->uses_working_sets())) return;
  Options tight;
  tight.max_iter = 100;  // A start need not be exact.
  tight.tol = task_.loss.is_quadratic ? 1e-9 : 1e-11;
  Certificate strict = certificate_;
  strict.strict = true;
  solver_->solve({{1e300, 0}}, strict, tight, ignore);
}

std::optional<Vector> DescentPath::offered_start(bool from_null_model) const {
  const Request& request = setup_.request;
  const bool is_kinked = task_.loss.curvature == 0;
  if (!request.start || (from_null_model && !is_kinked)) return std::nullopt;
  Vector offered = coordinates_.from_model(*request.start);
  if (task_.loss.is_quadratic || is_kinked || request.options.max_iter == 0) return offered;
  // A start worse than the null model may lie where the loss is flat, and Newton's method is lost.
  const Vector null = coordinates_.from_model(setup_.null_model());
  if (objective_->evaluate(offered, 1).value <= objective_->evaluate(null, 1).value) return offered;
  return std::nullopt;
}

double DescentPath::entry_level() const {
  const auto unit = task_.penalty.at({1, 0}, coordinates_);
  double largest = 0;
  for (const double level : entry_levels(coordinates_, *unit, solver_->evaluation().gradient)) {
    if (std::isfinite(level)) largest = std::max(largest, level);
  }
  return largest;
}

// Working sets stay small only if alpha falls by steps, so rough fits lead from the null model.
void DescentPath::solve_alphas_above(double alpha) {
  const Strength unit = task_.strength;
  if (has_warm_start_ || !solver_->uses_working_sets() || unit.l1 == 0 || alpha == 0) return;
  const double first = entry_level() / unit.l1;
  std::vector<Strength> steps;
  for (Index k = 1; k <= 12 && first * std::pow(0.5, k) > 1.5 * alpha; ++k)
    steps.push_back(unit.times(first * std::pow(0.5, k)));
  Options rough = setup_.request.options;
  rough.tol = std::max(rough.tol, 1e-3);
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
    Result found;
    DescentSolver(task, posed.coordinates, setup_.plan_of_path(1).most_working_columns,
                  std::nullopt, std::move(start))
        .solve({strength}, certificate, own, [&](Index, Result r) { found = std::move(r); });
    if (certificate.null_objective < certificate_.null_objective)
      found.optimality *= certificate.null_objective / certificate_.null_objective;
    return with_gradient(posed, std::move(found));
  };
  return certify(task, problem, Solved{std::move(result), kSettledViolation}, options, solver);
}

void DescentPath::solve(const Vector& alphas, const ReportFit& report) {
  solve_alphas_above(alphas[0]);
  std::vector<Strength> strengths;
  for (const double alpha : alphas) strengths.push_back(task_.strength.times(alpha));
  const Options options = setup_.options_in(coordinates_);
  const Strength weakest = weakest_penalty(task_, coordinates_);
  const auto own_certificate_holds = [&](const Result& result, Strength strength) {
    return result.stop != Stop::stalled && !is_small_beside_null(result) &&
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
    if (task_.loss.outputs > 1)
      centre_classes(coordinates_, *task_.penalty.at(strengths[k], coordinates_), result.x);
    report(k, {coordinates_.to_model(result.x), std::move(result)});
  });
  for (Index k = 0; k < std::ssize(waiting); ++k) {
    if (std::optional<Result>& result = waiting[k])
      report(k, certified(strengths[k], std::move(*result), options));
  }
}

}  // namespace fastfit
