#include "model/objectives/quadratic_objective.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace fastfit {

QuadraticObjective::QuadraticObjective(const Moments& moments, const Coordinates& coordinates)
    : Objective(coordinates), hessian_(coordinates.stride(), coordinates.stride()) {
  const ColumnSummary& columns = moments.columns;
  const Index features = coordinates.features();
  const double root_weight = std::sqrt(columns.weight);
  Vector factors(features);
  for (Index j = 0; j < features; ++j) {
    factors[j] = coordinates.inverse_unit(j) / columns.scaling.scale[j] / root_weight;
    for (Index i = 0; i <= j; ++i) hessian_(i, j) = moments.cross(i, j) * factors[i] * factors[j];
  }
  hessian_(features, features) = coordinates.has_intercept() ? 1 : 0;
  mirror_upper(hessian_);
  at_zero_.gradient.reserve(coordinates.size());
  for (Index y = features + 1; y <= features + coordinates.outputs(); ++y) {
    const double y_factor = 1 / (columns.scaling.scale[y] * root_weight);
    const double y_mean = (columns.scaling.shift[y] - coordinates.y_shift()) +
                          columns.offset[y] / columns.scaling.scale[y];
    for (Index j = 0; j < features; ++j)
      at_zero_.gradient.push_back(-moments.cross(j, y) * factors[j] * y_factor);
    at_zero_.gradient.push_back(-y_mean);
    at_zero_.value +=
        (std::max(columns.squares[y], 0.0) * y_factor * y_factor + square(y_mean)) / 2;
  }
}

Evaluation QuadraticObjective::evaluate(std::span<const double> point, Index /*every*/) const {
  Evaluation result = at_zero_;
  for (Index first = 0; first < std::ssize(point); first += hessian_.cols()) {
    const auto gradient = std::span(result.gradient).subspan(first);
    for (Index j = 0; j < hessian_.cols(); ++j) {
      if (point[first + j] != 0) axpy(point[first + j], hessian_.column(j), gradient);
    }
  }
  const double change = (dot(point, at_zero_.gradient) + dot(point, result.gradient)) / 2;
  result.value = std::max(result.value + change, 0.0);
  result.derivative_rms = std::sqrt(2 * result.value);
  return result;
}

// Moments do not show which rows have the large residuals, so all count alike.
Matrix QuadraticObjective::gradient_products(std::span<const double> point,
                                             std::span<const Index> columns,
                                             const RowSample& /*sample*/) const {
  std::vector<Index> variables(columns.begin(), columns.end());
  variables.push_back(hessian_.cols() - 1);
  const double mean_square = square(evaluate(point, 1).derivative_rms);
  Matrix products(std::ssize(variables), std::ssize(variables));
  for (Index j = 0; j < products.cols(); ++j) {
    for (Index i = 0; i <= j; ++i)
      products(i, j) = mean_square * hessian_(variables[i], variables[j]);
  }
  return products;
}

Matrix QuadraticObjective::hessian_root(std::span<const double> /*point*/,
                                        std::span<const Index> /*columns*/,
                                        double /*least_curvature*/) const {
  throw std::logic_error("this method needs the rows of X");
}

}  // namespace fastfit
