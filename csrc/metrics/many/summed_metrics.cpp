// The metrics of errors and of probabilities, from the passes that serve a single call.
#include <cmath>
#include <stdexcept>

#include "metrics/classification/probability.hpp"
#include "metrics/many/metric.hpp"
#include "metrics/regression/deviance.hpp"
#include "metrics/regression/errors.hpp"
#include "metrics/regression/median.hpp"

namespace fastfit {
namespace {

template <class Function>
std::unique_ptr<Metric> metric_of(Function function) {
  struct Wrapped final : Metric {
    explicit Wrapped(Function own) : function_(std::move(own)) {}
    double of(const MetricRows& rows) const override { return function_(rows); }
    Function function_;
  };
  return std::make_unique<Wrapped>(std::move(function));
}

ErrorSums errors_of(ErrorFunction function, const MetricRows& rows, bool with_spread) {
  return sum_errors(function, {rows.truth}, rows.predicted, rows.weights, with_spread)[0];
}

double share_explained(double left, double total, bool force_finite) {
  if (total > 0 || !force_finite) return 1 - left / total;
  return left == 0 ? 1 : 0;
}

double r2(const MetricRows& rows, bool force_finite) {
  if (rows.truth.size < 2) return kUndefined;
  const ErrorSums sums = errors_of({ErrorKind::squared}, rows, true);
  return share_explained(sums.errors, sums.spread.squares, force_finite);
}

double explained_variance(const MetricRows& rows, bool force_finite) {
  return share_explained(residual_squares(rows.truth, rows.predicted[0], rows.weights),
                         errors_of({ErrorKind::squared}, rows, true).spread.squares, force_finite);
}

double d2(const MetricRows& rows, double power) {
  if (rows.truth.size < 2) return kUndefined;
  const double mean = rows.truth[first_weighted_row(rows.weights)] +
                      errors_of({ErrorKind::absolute}, rows, true).spread.mean;
  if (power < 0 && mean <= 0) return kUndefined;
  const Column constant = Column::repeating(&mean, rows.truth.size);
  const double null =
      mean > 0 ? sum_deviances(power, rows.truth, constant, rows.weights).deviance : 0;
  return share_explained(sum_deviances(power, rows.truth, rows.predicted[0], rows.weights).deviance,
                         null, true);
}

}  // namespace

std::unique_ptr<Metric> error_metric(ErrorFunction function, bool normalize) {
  return metric_of([=](const MetricRows& rows) {
    const ErrorSums sums = errors_of(function, rows, false);
    return normalize ? sums.errors / sums.spread.weight : sums.errors;
  });
}

std::unique_ptr<Metric> regression_metric(const std::string& name, double parameter) {
  using Rows = const MetricRows&;
  if (name == "r2") return metric_of([=](Rows rows) { return r2(rows, parameter != 0); });
  if (name == "d2") return metric_of([=](Rows rows) { return d2(rows, parameter); });
  if (name == "explained_variance")
    return metric_of([=](Rows rows) { return explained_variance(rows, parameter != 0); });
  if (name == "max_error")
    return metric_of(
        [](Rows rows) { return largest_error(rows.truth, rows.predicted[0], rows.weights); });
  if (name == "median_absolute_error")
    return metric_of([](Rows rows) {
      return median_absolute_error(rows.truth, rows.predicted[0], rows.weights);
    });
  if (name != "deviance") throw std::invalid_argument("no metric is named '" + name + "'");
  return metric_of([=](Rows rows) {
    const DevianceSum sum = sum_deviances(parameter, rows.truth, rows.predicted[0], rows.weights);
    return sum.deviance / sum.weight;
  });
}

std::unique_ptr<Metric> probability_metric(double eps, bool squared, bool normalize) {
  return metric_of([=](const MetricRows& rows) {
    const ProbabilityLoss sums =
        sum_probability_loss(CodedLabels(rows.truth), rows.predicted, rows.weights, eps, squared);
    return normalize ? sums.loss / sums.weight : sums.loss;
  });
}

}  // namespace fastfit
