#include "solvers/diagnostics/certify.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/families/several_targets.hpp"
#include "solvers/diagnostics/class_shift.hpp"
#include "solvers/diagnostics/level_separation.hpp"
#include "solvers/diagnostics/ridge_gap.hpp"
#include "solvers/diagnostics/root_newton.hpp"
#include "solvers/diagnostics/score_test.hpp"
#include "solvers/diagnostics/separation.hpp"
#include "solvers/plan.hpp"

namespace fastfit {
namespace {

constexpr Index kMostVariables = 2500;  // A step of root_newton() then takes some seconds.

template <class Keep>
std::vector<Index> free_columns(const Coordinates& coordinates, const Keep& keep) {
  std::vector<Index> columns;
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (coordinates.is_free(j) && keep(j)) columns.push_back(j);
  }
  return columns;
}

std::vector<Index> free_columns(const Coordinates& coordinates) {
  return free_columns(coordinates, [](Index) { return true; });
}

bool has_many_levels(const Task& task) {
  return plan_for({task.source.shape(), nullptr, task.loss}).has_many_levels;
}

// The free columns that the dense methods take. Many indicators are left out: they have no far
// cell, and Newton's method sees any dependence among them.
template <class Keep>
std::vector<Index> tested_columns(const Task& task, const Coordinates& coordinates,
                                  const Keep& keep) {
  const std::vector<char> left_out = has_many_levels(task)
                                         ? task.source.shape().indicator_columns()
                                         : std::vector<char>(coordinates.features());
  return free_columns(coordinates, [&](Index j) { return !left_out[j] && keep(j); });
}

double relative_violation(const Problem& problem, const Result& fit) {
  // A gradient is no more exact than this, whatever it shows.
  constexpr double kLeastViolation = 1e-13;
  return largest_magnitude(problem.penalty.violations(fit.x, fit.gradient)) / fit.derivative_rms +
         kLeastViolation;
}

// The columns whose penalty does not bound the error.
std::vector<Index> weakly_penalised(const Task& task, const Problem& problem, const Solved& solved,
                                    double tol) {
  const Penalty& penalty = problem.penalty;
  return tested_columns(task, problem.coordinates, [&](Index j) {
    const double l1 = penalty.l1_weight(j, solved.result.x[j]);
    return !penalty_certifies(l1 / solved.result.derivative_rms,
                              penalty.ridge()[j] / typical_curvature(problem.loss, problem.z_scale),
                              solved.violation, tol);
  });
}

// Testing a thousand variables, or refining a loose fit that fails the test, takes far longer than
// the steps after which the ridge bounds the error. So a broad fit takes those, as far as rounding
// allows.
void tighten_until_ridge_certifies(const Task& task, const Problem& problem, Solved& solved,
                                   const Options& options, const Solver& solver) {
  constexpr Index kManyVariables = 1000;
  constexpr double kLooseTol = 1e-7;
  constexpr double kLeastTol = 1e-11;
  Result& result = solved.result;
  if (problem.coordinates.size() < kManyVariables || result.stop != Stop::converged ||
      problem.penalty.all_blocks().size() > 0)
    return;
  Options more = options;
  more.max_iter -= result.iterations;
  more.prediction_tol = 0;  // The ridge's bound is on the gradient.
  Index helped = 0;
  for (const Index j : weakly_penalised(task, problem, solved, options.tol)) {
    const double ridge =
        problem.penalty.ridge()[j] / typical_curvature(problem.loss, problem.z_scale);
    const double needed = std::sqrt(ridge * allowed_excess(options.tol)) / 2;
    if (needed < kLeastTol) continue;
    more.tol = std::min(more.tol, needed);
    helped += problem.coordinates.outputs();
  }
  if (helped < (options.tol > kLooseTol ? 1 : kManyVariables)) return;
  Result later = solver(problem, result.x, more);
  if (later.stop != Stop::converged && later.stop != Stop::callback) return;
  result = continued(std::move(result), std::move(later));
  solved.violation = relative_violation(problem, result);
}

// Those of some columns along which the objective may still fall.
std::vector<Index> unproven_columns(const Task& task, const Problem& problem, const Result& fit,
                                    const std::vector<Index>& columns) {
  if (columns.empty()) return {};
  ScoreTest test = score_test(problem, task.source.shape(), fit, columns);
  // A loss of the residual has a derivative in every row that it does not fit.
  const bool may_hide_rows = !test.dependent.empty() && !problem.loss.of_residual;
  if (may_hide_rows && problem.objective.extremes(fit.x).least_curvature < 1e-9 * problem.loss.size)
    return sorted_union(std::move(test.failed), test.dependent);
  return std::move(test.failed);
}

// All columns if they are few. Otherwise the unproven ones, with those in use if there is room.
std::vector<Index> columns_to_refine(const Task& task, const Coordinates& coordinates,
                                     const Vector& x, std::vector<Index> unproven) {
  if (coordinates.size() <= kFewForRootNewton)
    return tested_columns(task, coordinates, [](Index) { return true; });
  const Index most = std::max<Index>(kMostVariables / coordinates.outputs() - 1, 0);
  const std::vector<Index> in_use = tested_columns(task, coordinates, [&](Index j) {
    for (Index at = j; at < coordinates.size(); at += coordinates.stride()) {
      if (x[at] != 0) return true;
    }
    return false;
  });
  std::vector<Index> both = sorted_union(unproven, in_use);
  if (std::ssize(both) <= most) return both;
  unproven.resize(std::min(std::ssize(unproven), most));
  return unproven;
}

// Takes turns between root_newton() and the solver, until the columns that the first leaves out
// need no more of the second.
Refined refine(const Task& task, const Problem& problem, Result result, std::vector<Index> unproven,
               const Options& options, const Solver& solver) {
  constexpr int kMostTurns = 20;
  const Coordinates& reported = problem.coordinates;
  Refined fit{std::make_unique<OwnedProblem>(task, reported), std::move(result)};
  for (int turn = 0; turn < kMostTurns; ++turn) {
    const double before = fit.result.objective;
    const std::vector<Index> columns =
        columns_to_refine(task, fit.owned->coordinates, fit.result.x, unproven);
    if (columns.empty()) break;
    fit = root_newton(task, std::move(fit), columns, options, reported);
    // It cannot make a group leave zero.
    const bool took_all =
        !problem.penalty.grouped() && columns == free_columns(fit.owned->coordinates);
    const bool confirmed = turn > 0 && std::ranges::includes(columns, unproven) &&
                           before - fit.result.objective <= 1e-9 * std::abs(before);
    if (took_all || confirmed || fit.separated || fit.result.stop != Stop::converged) return fit;

    Options rest = reporting_in(reported, options,
                                [&]() -> const Coordinates& { return fit.owned->coordinates; });
    rest.max_iter -= fit.result.iterations;
    Result later = solver(fit.owned->problem, fit.result.x, rest);
    fit.result = continued(std::move(fit.result), std::move(later));
    if (fit.result.stop != Stop::converged) return fit;
    const Solved solved{fit.result, relative_violation(fit.owned->problem, fit.result)};
    unproven = unproven_columns(task, fit.owned->problem, fit.result,
                                weakly_penalised(task, fit.owned->problem, solved, options.tol));
    if (unproven.empty()) return fit;
  }
  fit.result.stop = Stop::stalled;
  return fit;
}

// The fit stays where the caller's limits left it; the search only tells whether it is separated.
Separation search_separation(const Task& task, const Problem& problem, const Result& result,
                             const std::vector<Index>& unpenalised) {
  const std::vector<Index> columns =
      columns_to_refine(task, problem.coordinates, result.x, unpenalised);
  if (columns.empty()) return std::nullopt;
  Options search;
  search.max_iter += result.iterations;
  Refined from{std::make_unique<OwnedProblem>(task, problem.coordinates), result};
  return root_newton(task, std::move(from), columns, search, problem.coordinates).separated;
}

Fit to_fit(const Problem& problem, Result result, const Separation& separated) {
  if (has_classes(problem.loss)) centre_classes(problem.coordinates, problem.penalty, result.x);
  if (separated) result.unproven = *separated;
  result.separated = separated.has_value();
  return {problem.coordinates.to_model(result.x), std::move(result)};
}

}  // namespace

// An L1 penalty that is 10⁴ times the violation leaves an excess of about 1e-8. A ridge leaves at
// most violation² / ridge.
bool penalty_certifies(double l1_over_rms, double ridge, double violation, double tol) {
  return l1_over_rms >= 1e4 * violation || square(violation) <= ridge * allowed_excess(tol);
}

bool is_cheap_to_certify(const Task& task, const Problem& problem, const Result& fit, double tol) {
  // Separated levels show only once the gradient has vanished.
  if (problem.loss.saturates && has_many_levels(task) &&
      !unpenalised_among(problem, fit.x, free_columns(problem.coordinates)).empty())
    return false;
  const Solved solved{fit, relative_violation(problem, fit)};
  const std::vector<Index> weak = weakly_penalised(task, problem, solved, tol);
  return weak.empty() || passes_cheap_score_test(problem, task.source.shape(), fit, weak);
}

Fit certify(const Task& task, const Problem& problem, Solved solved, const Options& options,
            const Solver& solver) {
  tighten_until_ridge_certifies(task, problem, solved, options, solver);
  Result& result = solved.result;
  std::vector<Index> unpenalised;
  const bool may_separate = problem.loss.saturates && options.looks_for_separation;
  if (may_separate)
    unpenalised = unpenalised_among(problem, result.x, free_columns(problem.coordinates));
  Extremes extremes;
  if (!unpenalised.empty() || (may_separate && !problem.penalty.ridge_blocks().empty())) {
    extremes = problem.objective.extremes(result.x);
    if (const Separation separated = separates_all_rows(problem, result.x, extremes))
      return to_fit(problem, std::move(result), separated);
  }
  if (result.stop == Stop::callback) return to_fit(problem, std::move(result), std::nullopt);

  const bool by_levels = !unpenalised.empty() && has_many_levels(task);
  if (by_levels && task.loss.has_curvature) {
    if (const Separation separated =
            find_separating_levels(problem, result, unpenalised, task.source.shape()))
      return to_fit(problem, std::move(result), separated);
  }
  if (result.stop == Stop::converged) shift_classes_to_least_penalty(problem, result);
  std::vector<Index> unproven;
  if (result.stop != Stop::max_iter) {
    const std::vector<Index> weak = weakly_penalised(task, problem, solved, options.tol);
    if (!weak.empty() && !closes_ridge_gap(problem, result, options, solver))
      unproven = unproven_columns(task, problem, result, weak);
  }
  const bool unfinished = !unproven.empty() || result.stop == Stop::stalled;
  const bool can_refine =
      problem.objective.reads_rows() && problem.loss.curvature > 0 && problem.penalty.elastic_net();
  if (unfinished && can_refine) {
    std::unique_ptr<Family> differenced;
    if (!task.loss.has_curvature) differenced = with_differenced_curvature(task.family);
    const Task curved = task.with(differenced ? *differenced : task.family);
    Refined refined = refine(curved, problem, std::move(result), unproven, options, solver);
    if (refined.result.stop != Stop::converged) refined.result.unproven = std::move(unproven);
    return to_fit(refined.owned->problem, std::move(refined.result), refined.separated);
  }
  if (!unproven.empty()) result.stop = Stop::nearly_dependent;
  result.unproven = std::move(unproven);
  // The score test finds the separated rows of a tight fit, while they still have a derivative.
  const double saturated = (result.optimality <= 1e-8 ? 1e-9 : 0.05) * problem.loss.size;
  const bool may_be_separated =
      can_refine && !by_levels && !unpenalised.empty() && extremes.least_curvature < saturated;
  const Separation separated =
      may_be_separated ? search_separation(task, problem, result, unpenalised) : std::nullopt;
  return to_fit(problem, std::move(result), separated);
}

Fit certify(const Task& task, const Problem& problem, Result result, const Options& options,
            const Solver& solver) {
  const double violation = relative_violation(problem, result);
  return certify(task, problem, Solved{std::move(result), violation}, options, solver);
}

}  // namespace fastfit
