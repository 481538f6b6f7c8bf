#include "solvers/setup.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "solvers/diagnostics/certify.hpp"

namespace fastfit {
namespace {

Workload workload_of(const Source& source, const LossTraits& loss, const Request& request,
                     Index strengths) {
  const Design* x = source.rows() ? &source.rows()->x : nullptr;
  return {source.shape(), x, loss, strengths, request.unit.l1 > 0, request.unit.l2 > 0};
}

LossTraits with_curvature(LossTraits traits, double curvature) {
  if (curvature > 0) traits.size = curvature / traits.curvature;
  traits.curvature = curvature;
  return traits;
}

// That of a level with half of the rows. By its own, a rare level would hardly be penalised.
double deviation_of_levels(const FactorColumns& category, const ColumnSummary& centred) {
  if (category.are_indicators) return 0.5;
  // The levels part the rows, so their columns add up to the number that they are crossed with.
  double mean = 0, root_mean_square = 0;
  for (Index j = category.columns.begin; j < category.columns.end; ++j) {
    const double own_mean = centred.scaled_mean(j) / centred.scaling.scale[j];
    const double deviation = centred.squares[j] > 0 ? centred.standard_deviation(j) : 0;
    mean += own_mean;
    root_mean_square = std::hypot(root_mean_square, deviation, own_mean);
  }
  if (root_mean_square == 0) return 1;
  return root_mean_square * std::sqrt(0.5 - square(0.5 * mean / root_mean_square));
}

// About the columns' means, whether or not the model has an intercept. A constant column gets 1.
Vector standard_deviations(const Source& source, const ColumnSummary& summary,
                           const std::vector<FactorColumns>& categories) {
  std::optional<ColumnSummary> recentred;
  if (!source.shape().centre) {
    const Dataset& data = source.required_rows();
    recentred = summarize_columns({data.x, {}, data.weights, true});
  }
  const ColumnSummary& centred = recentred ? *recentred : summary;
  Vector deviations(source.shape().features());
  for (Index j = 0; j < std::ssize(deviations); ++j)
    deviations[j] = centred.squares[j] > 0 ? centred.standard_deviation(j) : 1;
  for (const FactorColumns& category : categories) {
    const auto [begin, end] = category.columns;
    if (begin < 0 || end < begin || end > std::ssize(deviations))
      throw std::invalid_argument("a category has columns that X lacks");
    std::fill(deviations.begin() + begin, deviations.begin() + end,
              deviation_of_levels(category, centred));
  }
  return deviations;
}

}  // namespace

Setup::Setup(const Source& source, const Family& family, const PenaltyForm& penalty,
             const Request& asked, Index strengths, std::optional<Moments> given)
    : request(asked),
      plan(plan_for(workload_of(source, family.traits, asked, strengths))),
      method(make_method(asked.method, source, plan, asked.options)),
      moments_were_given(given.has_value()),
      moments(!given && source.rows() && plan.from_moments && is_descent()
                  ? compute_moments(*source.rows())
                  : std::move(given)),
      shared_summary(
          std::make_shared<const ColumnSummary>(moments ? moments->columns : source.summarize())),
      baseline(is_descent() && family.traits.is_quadratic ? mean_baseline(source.shape(), summary)
                                                          : source.baseline(summary, family)),
      task{source,  family,     with_curvature(family.traits, baseline.start.curvature),
           penalty, asked.unit, baseline.z_scale},
      deviations_(asked.standardize ? standard_deviations(source, summary, asked.categories)
                                    : Vector()) {}

Plan Setup::plan_of_path(Index strengths) const {
  return plan_for(workload_of(task.source, task.loss, request, strengths));
}

Coordinates Setup::coordinates(double l2) const {
  const Shape& shape = task.source.shape();
  Vector ridge_variance(l2 > 0 ? shape.features() : 0);
  for (Index j = 0; j < std::ssize(ridge_variance); ++j)
    ridge_variance[j] =
        task.penalty.ridge_factor(j) * (deviations_.empty() ? 1 : square(deviations_[j]));
  scale_by(l2 / typical_curvature(task.loss, task.z_scale), ridge_variance);
  Coordinates plain(shape, shared_summary, task.loss.outputs, baseline.y_shift,
                    {std::move(ridge_variance), deviations_});
  if (!task.penalty.traits.has_ridge_blocks) return plain;
  return {shape, with_coupled_constants(plain), task.loss.outputs, baseline.y_shift, plain.units()};
}

// A curve's segment that no row reaches is a constant column. Its coefficient must still be free to
// follow its neighbours', so it gets the spread that gives it the loss's curvature.
std::shared_ptr<const ColumnSummary> Setup::with_coupled_constants(const Coordinates& plain) const {
  auto widened = std::make_shared<ColumnSummary>(summary);
  for (Index j = 0; j < plain.features(); ++j) {
    if (plain.is_free(j) || !(task.penalty.block_diagonal(j) > 0)) continue;
    const double variance =
        task.penalty.block_diagonal(j) / typical_curvature(task.loss, task.z_scale);
    const double deviation = std::max(std::sqrt(variance), 1e-6 * std::abs(plain.mean(j)));
    widened->squares[j] = square(deviation * summary.scaling.scale[j]) * summary.weight;
  }
  return widened;
}

Options Setup::options_in(const Coordinates& coordinates) const {
  Options options = request.options;
  if (coordinates.size() <= kFewForRootNewton) options.stall_after = method.stall_after;
  if (request.callback) {
    options.callback = [&](const Result& so_far) {
      return request.callback({coordinates.to_model(so_far.x), so_far});
    };
  }
  return options;
}

LinearModel Setup::null_model() const {
  const Index outputs = task.loss.outputs;
  Vector constants = request.options.learning_rate ? Vector() : baseline.start.constants;
  constants.resize(outputs);
  return {Matrix(task.source.shape().features(), outputs), std::move(constants)};
}

}  // namespace fastfit
