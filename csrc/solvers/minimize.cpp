#include "solvers/minimize.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/gradient_steps.hpp"
#include "solvers/hidden_descent.hpp"
#include "solvers/joint_huber.hpp"
#include "solvers/proximal.hpp"
#include "solvers/quantile.hpp"
#include "solvers/quasi_newton.hpp"
#include "solvers/separation.hpp"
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

}  // namespace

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

  Options options = request.options;
  if (request.callback) {
    options.callback = [&](const Result& so_far) {
      return request.callback({coordinates.to_model(so_far.x), so_far});
    };
  }
  Vector start = starting_point(coordinates, baseline, request);
  for (Index j = 0; j < std::ssize(start); ++j) start[j] = penalty.prox(j, start[j], 0);
  if (request.method == Method::fastest && !request.start)
    start = start_from_sample(problem, start);

  Fit fit;
  const std::optional<Pinball> slopes = loss.traits.pinball;
  fit.result =
      request.method == Method::interior && slopes
          ? fit_quantile(data, coordinates, penalty, *slopes, start, baseline.z_scale, options)
          : run(request.method, problem, std::move(start), options);
  if (fit.result.stop == Stop::diverged) return fit;
  fit.separated = loss.traits.is_cross_entropy && is_separated(problem, fit.result);
  if (slopes) fit.result.derivative_rms = std::max(slopes->above, slopes->below);
  if (request.method != Method::none && !fit.separated)
    check_hidden_descent(problem, data, !source.digest(), options.tol, fit.result);
  centre_classes(problem, fit.result.x);
  fit.model = coordinates.to_model(fit.result.x);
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
  JointHuber start{{}, scale > 0 ? scale : baseline.z_scale};
  start.result.x = starting_point(coordinates, baseline, request);
  JointHuber found =
      fit_joint_huber(source, coordinates, epsilon, ridge, std::move(start), baseline.z_scale,
                      request.options, std::bind_front(run, request.method));
  return {coordinates.to_model(found.result.x), std::move(found.result), false, found.scale};
}

}  // namespace fastfit
