#include "solvers/quantile/pinball_program.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "design/passes/gram.hpp"
#include "design/passes/products.hpp"
#include "moments/normal_factor.hpp"
#include "moments/row_products.hpp"

namespace fastfit {

PinballProgram::PinballProgram(const Dataset& data, const Coordinates& coordinates,
                               const Vector& l1, std::span<const Interval> bounds, Pinball slopes,
                               bool is_dense)
    : y(data.rows()),
      above(data.rows(), 1.0),
      data_(data),
      coordinates_(coordinates),
      is_dense_(is_dense) {
  const Index count = data.rows();
  Vector offsets(count);
  kernels().to_doubles(data.targets[0].values, count, y.data());
  if (data.targets.size() > 1) kernels().to_doubles(data.targets[1].values, count, offsets.data());
  if (data.weights) kernels().to_doubles(data.weights->values, count, above.data());
  for (Index i = 0; i < count; ++i)
    y[i] = above[i] > 0 ? y[i] - coordinates.y_shift() - offsets[i] : 0;
  below = above;
  scale_by(slopes.above / coordinates.summary().weight, above);
  scale_by(slopes.below / coordinates.summary().weight, below);
  const auto add_row = [&](Index j, double kink, double cost_above, double cost_below) {
    penalised_.push_back(j);
    y.push_back(kink);
    above.push_back(cost_above);
    below.push_back(cost_below);
  };
  // No standardised column's gradient exceeds the slopes, so a larger cost changes nothing.
  const double most = 2 * (slopes.above + slopes.below);
  for (Index j = 0; j < size(); ++j) {
    if (l1[j] > 0) add_row(j, 0, std::min(l1[j], most), std::min(l1[j], most));
  }
  constexpr double kFree =
      std::numeric_limits<double>::min();  // Zero marks a row that is left out.
  for (Index j = 0; j < std::ssize(bounds); ++j) {
    if (std::isfinite(bounds[j].low)) add_row(j, bounds[j].low, 2 * most, kFree);
    if (std::isfinite(bounds[j].high)) add_row(j, bounds[j].high, kFree, 2 * most);
  }
}

Vector PinballProgram::multiply(const Vector& x) const {
  const Vector kept = without_replaced(x);
  const LinearModel model = coordinates_.to_shifted(kept);
  Vector z = fastfit::multiply(data_.x, coordinates_.scaling().shift, model.coef.values());
  z.resize(data_.rows());
  for_each_chunk(partition_by_cost(data_.rows(), 8), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i)
      z[i] = above[i] > 0 ? z[i] + model.intercept[0] : 0;
  });
  for (const Index j : penalised_) z.push_back(kept[j]);
  for (const Replacement& replaced : replacements_) axpy(x[replaced.variable], replaced.column, z);
  return z;
}

Vector PinballProgram::project(const Vector& d) const {
  Vector g(size());
  coordinates_.gradient_from(fastfit::project(data_.x, coordinates_.scaling().shift, d),
                             kernels().total(d.data(), data_.rows()), g);
  for (Index k = 0; k < std::ssize(penalised_); ++k) g[penalised_[k]] += d[data_.rows() + k];
  for (const Replacement& replaced : replacements_) g[replaced.variable] = dot(replaced.column, d);
  return g;
}

Matrix PinballProgram::gram(const Vector& weights, Index every) const {
  const RowSample sample{{0, data_.rows()}, every};
  Vector sampled;
  for (Index k = 0; every > 1 && k < sample.blocks(); ++k) {
    const Range rows = sample.block(k);
    sampled.insert(sampled.end(), weights.begin() + rows.begin, weights.begin() + rows.end);
  }
  Matrix sums = gram_matrix({data_.x, {}, std::nullopt, data_.centre}, coordinates_.scaling(),
                            sample, (every > 1 ? sampled : weights).data());
  coordinates_.transform_gram(sums);
  Matrix result(size(), size());
  for (Index j = 0; j < size(); ++j) std::ranges::copy(sums.column(j).first(j + 1), &result(0, j));
  for (Index k = 0; k < std::ssize(penalised_); ++k) {
    result(penalised_[k], penalised_[k]) += weights[data_.rows() + k];
  }
  for (const Replacement& replaced : replacements_) {
    Vector weighted = replaced.column;
    for (Index i = 0; i < rows(); ++i) weighted[i] *= weights[i];
    const Vector products = project(weighted);
    for (Index j = 0; j < size(); ++j)
      result(std::min(j, replaced.variable), std::max(j, replaced.variable)) = products[j];
  }
  return result;
}

Matrix PinballProgram::row_products(const Vector& weights) const {
  Vector multipliers(coordinates_.features());
  for (Index j = 0; j < coordinates_.features(); ++j)
    multipliers[j] = std::sqrt(weights[j]) * coordinates_.scaled_coefficient(j);
  return unweighted_row_products(data_, coordinates_.summary(), multipliers, weights.back(), above);
}

Vector PinballProgram::row(Index i) const {
  Vector values(size());
  if (i >= data_.rows()) {
    values[penalised_[i - data_.rows()]] = 1;
  } else {
    const Vector shifted = row_of(data_.x, {coordinates_.scaling().shift.data()}, i);
    coordinates_.gradient_from(shifted, 1, values);
  }
  for (const Replacement& replaced : replacements_) values[replaced.variable] = replaced.column[i];
  return values;
}

void PinballProgram::replace(Index variable, const Vector& direction) {
  Replacement added{variable, to_original(direction), multiply(direction)};
  std::erase_if(replacements_, [&](const Replacement& old) { return old.variable == variable; });
  replacements_.push_back(std::move(added));
}

Vector PinballProgram::without_replaced(Vector x) const {
  for (const Replacement& replaced : replacements_) x[replaced.variable] = 0;
  return x;
}

Vector PinballProgram::to_original(const Vector& x) const {
  Vector original = without_replaced(x);
  for (const Replacement& replaced : replacements_)
    axpy(x[replaced.variable], replaced.direction, original);
  return original;
}

double PinballProgram::rounding(const Vector& x) const {
  const Vector original = to_original(x);
  const Vector noise = column_noise(data_, coordinates_.summary(), false);
  double squares = 0;
  for (Index j = 0; j < coordinates_.features(); ++j) {
    const double coef = original[j] * coordinates_.inverse_unit(j);
    squares += square(coef * noise[j] / coordinates_.scaling().scale[j]);
  }
  return std::sqrt(squares / coordinates_.summary().weight);
}

Vector PinballProgram::residuals(const Vector& x) const {
  Vector r = y;
  axpy(-1, multiply(x), r);
  return r;
}

double PinballProgram::objective(const Vector& residuals) const {
  const auto sum_chunk = [&](Range chunk) {
    double total = 0;
    for (Index i = chunk.begin; i < chunk.end; ++i)
      total += std::max(above[i] * residuals[i], -below[i] * residuals[i]);
    return total;
  };
  return reduce_chunks(partition_by_cost(rows(), 8), sum_chunk,
                       [](double& total, double part) { total += part; });
}

}  // namespace fastfit
