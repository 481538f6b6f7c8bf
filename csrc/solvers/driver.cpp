#include "solvers/driver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/families/family_registry.hpp"
#include "solvers/descent/descent_path.hpp"
#include "solvers/diagnostics/certify.hpp"
#include "solvers/diagnostics/far_rows.hpp"
#include "solvers/huber/dual_huber.hpp"
#include "solvers/observer.hpp"
#include "solvers/smooth/joint_huber.hpp"

namespace fastfit {
namespace {

// The first output's standard deviation, by the quartiles of a few rows, which no far row sways.
double predictor_spread(const Dataset& data, const Coordinates& coordinates, const Vector& point) {
  constexpr Index kRows = 128;
  const LinearModel model = coordinates.to_shifted(point);
  const Shift shift = data.x.shift_argument(coordinates.scaling().shift);
  Vector scores;
  for (Index row = 0; row < data.rows(); row += (data.rows() / kRows) | 1) {
    if (data.weights && (*data.weights)[row] == 0) continue;
    double z[kStrip] = {};
    data.x.multiply({row, row + 1}, shift, {model.coef.data(), 0, 1}, {z, 0, 1}, Ahead::whole);
    if (std::isfinite(z[0])) scores.push_back(z[0]);
  }
  if (scores.empty()) return 0;
  std::ranges::sort(scores);
  return (scores[3 * scores.size() / 4] - scores[scores.size() / 4]) / 1.35;
}

// For the methods that keep nothing from one strength to the next but the model.
Fit solve_once(const Setup& setup, Strength strength, const std::optional<LinearModel>& given) {
  const Method& method = setup.method;
  const Task task = setup.task.at(strength);
  const OwnedProblem owned(task, setup.coordinates(strength.l2));
  const Problem& problem = owned.problem;
  if (!method.takes_any_penalty) require_separable(problem.penalty);
  Vector start = owned.coordinates.from_model(given ? *given : setup.null_model());
  problem.penalty.prox(problem.penalty.all_blocks(), 0, start);
  Options options = setup.options_in(owned.coordinates);
  options.prediction_tol = prediction_tol_for(options.tol);
  if (method.improve_start && !given) {
    Vector better = method.improve_start(problem, start);
    // The solver takes z_scale for the predictor's scale, and a sample's fit can show a larger one.
    if (better != start && task.source.rows()) {
      const double spread = predictor_spread(*task.source.rows(), owned.coordinates, better);
      options.prediction_tol *= std::max(1.0, spread / task.z_scale);
    }
    start = std::move(better);
  }
  options.is_cheap_to_certify = [&](const Result& so_far) {
    return is_cheap_to_certify(task, problem, so_far, options.tol);
  };
  Result result = method.solver(problem, std::move(start), options);
  if (!method.needs_certifying || result.stop == Stop::diverged)
    return {owned.coordinates.to_model(result.x), std::move(result)};
  return certify(task, problem, std::move(result), options, method.solver);
}

// The change of units may have rounded a coefficient off its bound, and a constant column's is zero
// whatever its bounds are. The intercept makes up for the difference.
void put_within_bounds(const Setup& setup, LinearModel& model) {
  const PenaltyForm& penalty = setup.task.penalty;
  for (Index j = 0; penalty.traits.has_bounds && j < model.coef.rows(); ++j) {
    const double mean = setup.summary.scaled_mean(j) / setup.summary.scaling.scale[j];
    for (Index k = 0; k < model.coef.cols(); ++k) {
      const double found = model.coef(j, k);
      model.coef(j, k) = penalty.bounds(j).snap(found) + 0.0;  // Never −0.
      if (setup.task.source.shape().centre) model.intercept[k] += (found - model.coef(j, k)) * mean;
    }
  }
}

// Without an L1 term no alpha zeroes the coefficients; like glmnet, this pretends to a small one.
Vector geometric_alphas(const Grid& grid, double entry_level, Strength unit) {
  const double first = entry_level / std::max(unit.l1, 1e-3);
  if (!(first > 0)) return Vector(grid.count, 1e-15);  // As in scikit-learn: any alpha gives zeros.
  Vector alphas(grid.count, first);
  for (Index k = 1; k < grid.count; ++k) alphas[k] *= std::pow(grid.eps, k / (grid.count - 1.0));
  return alphas;
}

}  // namespace

Path fit_path(Setup& setup, const Grid& grid) {
  const Request& request = setup.request;
  const Index outputs = setup.task.loss.outputs;
  const Index model_size = outputs * setup.task.source.shape().features();
  Path path{grid.alphas, Buffer<double>(grid.size() * model_size), Vector(grid.size() * outputs),
            std::vector<Result>(grid.size()), Vector(setup.task.source.shape().features())};
  for (Index j = 0; j < std::ssize(path.deviations); ++j)
    path.deviations[j] = setup.summary.standard_deviation(j);
  const FarRows far_rows(setup.task, setup.summary);
  const auto store = [&](Index k, Fit fit) {
    put_within_bounds(setup, fit.model);
    far_rows.mark_unproven(fit);
    std::ranges::copy(fit.model.coef.values(), &path.coefs[k * model_size]);
    std::ranges::copy(fit.model.intercept, &path.intercepts[k * outputs]);
    fit.result.x = Vector();
    fit.result.gradient = Vector();
    path.results[k] = std::move(fit.result);
    FitObserver::notify(FitEvent::alpha_done);
  };

  if (setup.is_descent()) {
    DescentPath descent(setup, grid.size(), grid.alphas.empty());
    if (grid.alphas.empty())
      path.alphas = geometric_alphas(grid, descent.entry_level(), request.unit);
    descent.solve(path.alphas, store);
    return path;
  }
  if (grid.alphas.empty()) throw std::invalid_argument("this method needs the alphas");
  std::optional<LinearModel> start = request.start;
  for (Index k = 0; k < grid.size(); ++k) {
    Fit fit = solve_once(setup, request.unit.times(grid.alphas[k]), start);
    const bool diverged = fit.result.stop == Stop::diverged;
    if (k + 1 < grid.size()) start = fit.model;
    store(k, std::move(fit));
    if (diverged) break;
  }
  return path;
}

Vector find_alphas(Setup& setup, const Grid& grid) {
  const DescentPath descent(setup, grid.count, true);
  return geometric_alphas(grid, descent.entry_level(), setup.request.unit);
}

Fit fit_joint_huber(const Source& source, const PenaltyForm& penalty, double epsilon, double alpha,
                    double scale, const Request& request) {
  const auto family = make_family({"huber", {{"delta", epsilon}}});
  const Setup setup(source, *family, penalty, request, 1);
  const Task task = setup.task.at({0, alpha / setup.summary.weight, 0.5});
  const Coordinates coordinates = setup.coordinates(task.strength.l2 * task.z_scale);
  const Options options = setup.options_in(coordinates);
  std::optional<Fit> dual;
  if (request.method == "auto" && !penalty.traits.has_ridge_blocks)
    dual = dual_huber(task, coordinates, epsilon, options);
  Vector start = coordinates.from_model(request.start ? *request.start : setup.null_model());
  const auto solver_for = [&](const Task& at_scale) -> Solver {
    if (!setup.is_descent()) return setup.method.solver;
    return [&at_scale](const Problem& problem, Vector from, const Options& own) {
      return descend(at_scale, problem, {.by_gradient = true}, 0, std::move(from), own);
    };
  };
  Fit fit = dual ? std::move(*dual)
                 : search_huber_scale(task, coordinates, epsilon, std::move(start),
                                      scale > 0 ? scale : task.z_scale, options, solver_for);
  put_within_bounds(setup, fit.model);
  FarRows(task, setup.summary).mark_unproven(fit);
  return fit;
}

}  // namespace fastfit
