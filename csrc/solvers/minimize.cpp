#include "solvers/minimize.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/certify.hpp"
#include "solvers/far_rows.hpp"
#include "solvers/gradient_steps.hpp"
#include "solvers/joint_huber.hpp"
#include "solvers/proximal.hpp"
#include "solvers/quantile.hpp"
#include "solvers/quasi_newton.hpp"
#include "solvers/subgradient.hpp"

namespace fastfit {
namespace {

Result run(Method method, const Problem& problem, Vector start, const Options& options) {
  switch (method) {
    case Method::fastest:
      return quasi_newton(problem, std::move(start), options, Curvature::cheapest);
    case Method::newton:
      return quasi_newton(problem, std::move(start), options, Curvature::hessian);
    case Method::lbfgs:
      return quasi_newton(problem, std::move(start), options, Curvature::recent_steps);
    case Method::gd:
      return options.learning_rate
                 ? fixed_rate_descent(problem, std::move(start), options)
                 : quasi_newton(problem, std::move(start), options, Curvature::last_step);
    case Method::sgd:
      return stochastic_descent(problem, std::move(start), options);
    case Method::prox:
      return proximal_gradient(problem, std::move(start), options);
    case Method::subgradient:
      return subgradient_descent(problem, std::move(start), options);
    default:
      Progress progress(options);
      progress.record(problem, problem.at(std::move(start)));
      return std::move(progress.result());
  }
}

// The optimum of a sample of the rows costs less than a pass and saves several. A ridge worth one
// row keeps it finite where the sample is separated.
Vector start_from_sample(const Problem& problem, Vector start) {
  const Index every = sampling_interval(problem);
  if (every == 1) return start;
  Penalty damped = problem.penalty;
  for (double& l2 : damped.l2) l2 += problem.loss.curvature * every / problem.objective.rows();
  const Problem sample{problem.objective, damped,          problem.coordinates,
                       problem.loss,      problem.z_scale, every};
  Options rough;
  rough.tol = 1e-3;
  rough.max_iter = 30;
  return quasi_newton(sample, std::move(start), rough, Curvature::cheapest).x;
}

Vector starting_point(const Coordinates& coordinates, const Baseline& baseline,
                      const Request& request) {
  if (request.start) return coordinates.from_model(*request.start);
  const Index outputs = coordinates.outputs();
  // With the user's own learning rate, the iterates are the textbook's, from zero.
  return coordinates.from_model(
      {Matrix(coordinates.features(), outputs),
       request.options.learning_rate ? Vector(outputs) : baseline.constants});
}

// The methods with a Hessian double their digits with each late step, so one that needs a hundred
// is making no such progress. The others get a quarter or more of their default limit.
Index patience_of(const Request& request) {
  switch (request.method) {
    case Method::fastest:
    case Method::newton:
    case Method::cd:
      return 100;
    case Method::lbfgs:
      return 5000;
    case Method::gd:
    case Method::prox:
      if (!request.options.learning_rate) return 12'500;
      [[fallthrough]];
    default:
      return request.options.patience;
  }
}

}  // namespace

Options options_in(const Coordinates& coordinates, const Request& request) {
  Options options = request.options;
  if (coordinates.size() <= kFewForRootNewton) options.patience = patience_of(request);
  if (request.callback) {
    options.callback = [&](const Result& so_far) {
      return request.callback({coordinates.to_model(so_far.x), so_far});
    };
  }
  return options;
}

Fit minimize(const Source& source, const Loss& loss, ElasticNet net, const Request& request) {
  const Dataset& data = source.data();
  ColumnSummary summary = source.summarize();
  const Baseline baseline = source.baseline(summary, loss);
  if (net.standardize) net.scales = standard_deviations(data, summary);
  Vector stiffness = net.factors;
  for (Index j = 0; j < std::ssize(net.scales); ++j) stiffness[j] *= square(net.scales[j]);
  scale_by(net.l2 / (loss.traits.curvature > 0 ? loss.traits.curvature : 1 / baseline.z_scale),
           stiffness);
  const Coordinates coordinates(data, std::move(summary), loss.traits.outputs, baseline.y_shift,
                                stiffness);
  const Penalty penalty(net, coordinates);
  const auto objective = source.objective(coordinates, loss);
  const Problem problem{*objective, penalty, coordinates, loss.traits, baseline.z_scale};

  const Options options = options_in(coordinates, request);
  Vector start = starting_point(coordinates, baseline, request);
  for (Index j = 0; j < std::ssize(start); ++j) start[j] = penalty.prox(j, start[j], 0);
  if (request.method == Method::fastest && !request.start)
    start = start_from_sample(problem, start);

  const std::optional<Pinball> slopes = loss.traits.pinball;
  if (request.method == Method::interior && slopes) {
    Result result =
        fit_quantile(data, coordinates, penalty, *slopes, start, baseline.z_scale, options);
    Fit fit{coordinates.to_model(result.x), std::move(result)};
    FarRows(source, coordinates, loss.traits).doubt(fit);
    return fit;
  }
  const Solver solver = std::bind_front(run, request.method);
  Result result = solver(problem, std::move(start), options);
  if (result.stop == Stop::diverged) return {{}, std::move(result)};
  if (request.method == Method::none) return {coordinates.to_model(result.x), std::move(result)};
  const Task task{source, loss, net, {net.l1, net.l2}, baseline.z_scale};
  Fit fit = certify(task, problem, std::move(result), options, solver);
  FarRows(source, coordinates, loss.traits).doubt(fit);
  return fit;
}

Fit minimize_joint_huber(const Source& source, double epsilon, double alpha, double scale,
                         const Request& request) {
  const Dataset& data = source.data();
  ColumnSummary summary = source.summarize();
  const Baseline baseline = source.baseline(summary, *huber_loss(epsilon));
  const double ridge = alpha / summary.weight;
  const Coordinates coordinates(data, std::move(summary), 1, baseline.y_shift,
                                Vector(data.x.cols(), ridge * baseline.z_scale));
  Fit fit = fit_joint_huber(
      source, coordinates, epsilon, ridge,
      {starting_point(coordinates, baseline, request), scale > 0 ? scale : baseline.z_scale},
      baseline.z_scale, options_in(coordinates, request), std::bind_front(run, request.method));
  FarRows(source, coordinates, huber_loss(epsilon)->traits).doubt(fit);
  return fit;
}

}  // namespace fastfit
