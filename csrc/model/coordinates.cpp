#include "model/coordinates.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "linalg/double_double.hpp"
#include "moments/normal_factor.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

Coordinates::Coordinates(const Shape& shape, std::shared_ptr<const ColumnSummary> summary,
                         Index outputs, double y_shift, PenaltyUnits units)
    : summary_(std::move(summary)),
      outputs_(outputs),
      y_shift_(y_shift),
      has_intercept_(shape.centre),
      units_(std::move(units)),
      inverse_unit_(shape.features()),
      offset_(shape.features()),
      unit_over_deviation_(stride(), 1.0) {
  const Vector& ridge_variance = units_.ridge_variance;
  const Vector noise = column_noise(shape, *summary_, true);
  for_each_chunk(partition_by_cost(features(), 32), [&](Range chunk) {
    for (Index j = chunk.begin; j < chunk.end; ++j) {
      offset_[j] = summary_->offset[j] / scaling().scale[j];
      if (std::sqrt(summary_->squares[j]) <= noise[j]) continue;
      inverse_unit_[j] = 1 / (ridge_variance.empty() ? standard_deviation(j)
                                                     : std::hypot(standard_deviation(j),
                                                                  std::sqrt(ridge_variance[j])));
      unit_over_deviation_[j] = std::min(1 / (inverse_unit_[j] * standard_deviation(j)), 1e4);
    }
  });
}

Coordinates Coordinates::select(std::span<const Index> columns) const {
  const Index count = std::ssize(columns);
  const Index width = std::ssize(scaling().shiftable) - features() + count;
  Coordinates part;
  ColumnSummary own{Scaling(width), Vector(padded(width)), Vector(width), summary_->weight};
  for (Index j = 0; j < width; ++j) {
    const Index from = j < count ? columns[j] : features() + j - count;
    own.scaling.shift[j] = scaling().shift[from];
    own.scaling.scale[j] = scaling().scale[from];
    own.offset[j] = summary_->offset[from];
    own.squares[j] = summary_->squares[from];
  }
  part.summary_ = std::make_shared<const ColumnSummary>(std::move(own));
  part.outputs_ = outputs_;
  part.y_shift_ = y_shift_;
  part.has_intercept_ = has_intercept_;
  for (const Index j : columns) {
    part.columns_.push_back(original_column(j));
    if (!units_.scales.empty()) part.units_.scales.push_back(units_.scales[j]);
    part.inverse_unit_.push_back(inverse_unit_[j]);
    part.offset_.push_back(offset_[j]);
    part.unit_over_deviation_.push_back(unit_over_deviation_[j]);
  }
  part.unit_over_deviation_.push_back(1);
  return part;
}

LinearModel Coordinates::to_shifted(std::span<const double> point) const {
  LinearModel model{Matrix(padded(features()), outputs_), Vector(outputs_)};
  for (Index k = 0; k < outputs_; ++k) {
    const double* v = &point[k * stride()];
    const auto coef = model.coef.column(k);
    for (Index j = 0; j < features(); ++j) coef[j] = v[j] * inverse_unit_[j];
    model.intercept[k] = v[features()] - dot(offset_, coef);
  }
  return model;
}

LinearModel Coordinates::to_model(std::span<const double> point) const {
  const LinearModel shifted = to_shifted(point);
  LinearModel model{Matrix(features(), outputs_), Vector(outputs_)};
  for (Index k = 0; k < outputs_; ++k) {
    DoubleDouble intercept{y_shift_};
    intercept.add(shifted.intercept[k]);
    for (Index j = 0; j < features(); ++j) {
      model.coef(j, k) = shifted.coef(j, k) + 0.0;  // Never −0.
      if (model.coef(j, k) != 0) intercept.add_product(-scaling().shift[j], model.coef(j, k));
    }
    model.intercept[k] = intercept.value();
  }
  return model;
}

Vector Coordinates::from_model(const LinearModel& model) const {
  if (model.coef.rows() != features() || model.coef.cols() != outputs_)
    throw std::invalid_argument("the start has the wrong shape");
  Vector point(size());
  for (Index k = 0; k < outputs_; ++k) {
    DoubleDouble intercept{model.intercept[k]};
    intercept.add(-y_shift_);
    for (Index j = 0; j < features(); ++j) {
      if (model.coef(j, k) == 0) continue;
      if (is_free(j)) point[k * stride() + j] = model.coef(j, k) / inverse_unit_[j];
      intercept.add_product(scaling().shift[j], model.coef(j, k));
      intercept.add_product(offset_[j], model.coef(j, k));
    }
    if (has_intercept_) point[k * stride() + features()] = intercept.value();
  }
  return point;
}

Vector Coordinates::from_other(const Coordinates& other, std::span<const double> point) const {
  Vector result(size());
  for (Index first = 0; first < size(); first += stride()) {
    DoubleDouble intercept{point[first + features()]};
    for (Index j = 0; j < features(); ++j) {
      const double coef = point[first + j] * other.inverse_unit_[j];
      if (is_free(j)) result[first + j] = coef / inverse_unit_[j];
      intercept.add_product(scaling().shift[j], coef);
      intercept.add_product(-other.scaling().shift[j], coef);
      intercept.add_product(offset_[j] - other.offset_[j], coef);
    }
    if (has_intercept_) result[first + features()] = intercept.value();
  }
  return result;
}

void Coordinates::gradient_from(std::span<const double> products, double total,
                                std::span<double> out) const {
  for (Index j = 0; j < features(); ++j)
    out[j] = (products[j] - offset_[j] * total) * inverse_unit_[j];
  out[features()] = has_intercept_ ? total : 0;
}

void Coordinates::transform_gram(Matrix& gram) const {
  const Index ones = features();
  const Vector& offset = summary_->offset;
  const Vector sums(gram.column(ones).begin(), gram.column(ones).begin() + ones + 1);
  Vector factor(ones + 1, has_intercept_ ? 1.0 : 0.0);
  for (Index j = 0; j < ones; ++j) factor[j] = scaled_coefficient(j);
  for (Index j = 0; j <= ones; ++j) {
    const double centred_sum = sums[j] - offset[j] * sums[ones];
    for (Index i = 0; i <= j; ++i) {
      gram(i, j) =
          (gram(i, j) - offset[j] * sums[i] - offset[i] * centred_sum) * factor[i] * factor[j];
    }
  }
}

void Coordinates::transform_rows(Matrix& rows) const {
  const auto ones = rows.column(features());
  for (Index j = 0; j < features(); ++j) {
    axpy(-summary_->offset[j], ones, rows.column(j));
    scale_by(scaled_coefficient(j), rows.column(j));
  }
}

Vector Coordinates::own_units_step(std::span<const double> gradient) const {
  Vector step(size());
  for (Index k = 0; k < outputs_; ++k) {
    const Index b = k * stride() + features();
    step[b] = gradient[b];
    for (Index j = 0; j < features(); ++j) {
      if (!is_free(j)) continue;
      const double slope = gradient[k * stride() + j] / inverse_unit_[j] + mean(j) * gradient[b];
      step[k * stride() + j] = slope / inverse_unit_[j];
      step[b] += mean(j) * slope;
    }
  }
  return step;
}

}  // namespace fastfit
