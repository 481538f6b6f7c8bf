#include "solvers/least_squares/sparse_ridge.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "model/families/family_registry.hpp"
#include "model/hessian_free/newton_equations.hpp"
#include "model/objectives/linear_objective.hpp"
#include "model/penalties/elastic_net.hpp"
#include "runtime/partition.hpp"
#include "solvers/observer.hpp"
#include "solvers/smooth/scored_point.hpp"

namespace fastfit {
namespace {

// Under a weaker ridge, a preconditioner leaves parts outside X's row space that no gradient shows.
constexpr double kMostVarianceOverRidge = 1e6;

// The proven error that ends a fit at the default tol, or at any larger one.
constexpr double kProvenError = 3e-7;
constexpr double kDefaultTol = 1e-11;

// The rounded copy allows a step about six digits. The first shows how many more are needed.
constexpr double kFirstTolerance = 1e-4;
constexpr double kLeastTolerance = 1e-6;

// The gradient's length over the longest that ends the fit. The coefficients' error is at most
// ‖gradient‖ / ridge. If that is a share e of their length, the predictor's error is at most e / 4
// of y's deviation.
double excess_gradient(ScoredPoint& point, const Problem& problem, double ridge, double tol) {
  enum Sum : std::uint8_t { kStandardised, kPlain, kCoefficients, kCount };
  const auto add_squares = [&](const Gather::Block& block) {
    double sums[kCount] = {};
    for (Index j = block.lines.begin; j < block.lines.end; ++j) {
      if (!problem.coordinates.is_free(j)) continue;
      sums[kStandardised] += square(point.gradient()[j] * problem.coordinates.inverse_unit(j));
      sums[kPlain] += square(point.gradient()[j]);
      sums[kCoefficients] += square(point.model()[j]);
    }
    axpy(1, sums, {block.sums, kCount});
  };
  const Vector sums =
      point.rows().x().columns.sum_evenly({.sums = kCount, .value_time = 2}, add_squares).sums;
  if (sums[kPlain] == 0) return 0;
  const double proven_error = std::sqrt(sums[kPlain] / sums[kCoefficients]) / ridge;
  return std::min(std::sqrt(sums[kStandardised]) / problem.z_scale / tol,
                  proven_error / (kProvenError * std::min(tol / kDefaultTol, 1.0)));
}

bool is_strong_enough(const ColumnSummary& summary, Index features, double ridge) {
  const double most = kMostVarianceOverRidge * ridge * summary.weight;
  for (Index j = 0; j < features; ++j) {
    if (!(summary.squares[j] <= most * square(summary.scaling.scale[j]))) return false;
  }
  return true;
}

}  // namespace

std::optional<Result> sparse_ridge(const Dataset& data, const ColumnSummary& summary, Index target,
                                   double alpha, const Options& options) {
  const double ridge = alpha / summary.weight;
  const Index y = data.target(target);
  const double y_scale = summary.scaling.scale[y];
  const double y_deviation = summary.standard_deviation(y);
  // The steps are in X's and y's own units.
  const bool in_range = y_deviation > 1e-50 && y_deviation < 1e50;
  if (!data.x.can_gather() || !in_range || !(ridge > 0 && options.tol > 0) ||
      !is_strong_enough(summary, data.features(), ridge))
    return std::nullopt;

  const Dataset rows(data.x, {data.targets[target]}, data.weights, data.centre);
  const std::shared_ptr<const ColumnSummary> borrowed(std::shared_ptr<void>(), &summary);
  const Coordinates coordinates(rows, borrowed, 1, summary.scaling.shift[y],
                                {Vector(data.features(), ridge)});
  const auto family = make_family({"squared"});
  const LinearObjective objective(rows, coordinates, *family);
  const auto penalty = ElasticNet().at({0, ridge}, coordinates);
  const Problem problem{objective, *penalty, coordinates, family->traits, y_deviation};
  Result result;
  result.x.resize(coordinates.size());
  result.x.back() = summary.offset[y] / y_scale;
  const std::unique_ptr<ScoredPoint> point = ScoredPoint::of(problem, result.x);
  if (!point) return std::nullopt;

  NewtonEquations equations(point->rows(), coordinates, point->ridge());
  Table step(point->gradient().size());
  double excess = excess_gradient(*point, problem, ridge, options.tol);
  while (excess > 1 && result.iterations < options.max_iter) {
    const double least = result.iterations == 0 ? kFirstTolerance : kLeastTolerance;
    const CgLimits limits{std::max(0.5 / excess, least), options.max_iter - result.iterations};
    result.iterations +=
        std::max<Index>(equations.find_step(point->gradient(), limits, step).products, 1);
    FitObserver::notify(FitEvent::iteration_done);
    const double before = excess;
    if (!(point->search(step, 0.1) > 0)) return std::nullopt;
    excess = excess_gradient(*point, problem, ridge, options.tol);
    if (excess > 1 && !(excess < before) && result.iterations < options.max_iter)
      return std::nullopt;
  }
  result.optimality = excess * options.tol;
  result.stop = excess <= 1 ? Stop::converged : Stop::max_iter;
  result.x.pop_back();
  for_each_chunk(partition_by_cost(data.features(), 16), [&](Range chunk) {
    for (Index j = chunk.begin; j < chunk.end; ++j)
      result.x[j] = point->model()[j] * y_scale / summary.scaling.scale[j];
  });
  return result;
}

}  // namespace fastfit
