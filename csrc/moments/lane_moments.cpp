#include "moments/lane_moments.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linalg/double_double.hpp"
#include "moments/normal_factor.hpp"

namespace fastfit {

bool has_tiny_column(const Dataset& data) {
  return std::ranges::max(guess_scaling(data).scale) > kLargestLaneValue;
}

LaneRows::LaneRows(Index features)
    : features_(features),
      unscaled_(features),
      panel_(kMostSteps, features),
      values_((kRowValues + features + 1) * kStrip, kMostSteps) {}

void LaneRows::clear(Index steps) {
  std::fill_n(values_.data(), steps * values_.rows(), 0.0);
}

void LaneRows::read(const Dataset& data, Range rows, Index lane, Index step) {
  if (rows.size() <= 0) return;
  const Strips strips = panel_.view(rows.size(), {0, features_});
  data.x.pack(rows, {0, features_}, {unscaled_.shift.data(), unscaled_.scale.data(), nullptr},
              strips);
  double scratch[2][kMostSteps];
  const double* y = data.targets[0].read(rows, scratch[0]);
  const double* weights = read_weights(data.weights, rows, scratch[1]);
  for (Index i = 0; i < rows.size(); ++i) {
    double* row = &values_(lane, step + i);
    double* values = row + kRowValues * kStrip;
    double size = std::abs(values[features_ * kStrip] = y[i]);
    for_each_block({0, features_}, kStrip, [&](Range cols) {
      const double* from = &cell(strips, i, cols.begin);
      for (Index j = cols.begin; j < cols.end; ++j) size += std::abs(values[j * kStrip] = *from++);
    });
    const double weight = weights ? weights[i] : 1;
    if (weight > 0 && size <= kLargestLaneValue) {
      row[kRowWeight * kStrip] = weight;
      row[kRowCount * kStrip] = 1;
      continue;
    }
    for (Index j = 0; j <= features_; ++j) values[j * kStrip] = 0;
    if (weight == 0) continue;
    row[kRowCount * kStrip] = std::numeric_limits<double>::quiet_NaN();
    has_read_large_value_ |= !std::isnan(size);
  }
}

void LaneRows::scale_weights(Index step, double factor) {
  scale_by(factor, values_.column(step).subspan(kRowWeight * kStrip, kStrip));
}

Index LaneMoments::lane_size(LaneShape shape) {
  return shape.parts * (kLaneMeans + 2 * shape.width + shape.width * (shape.width + 1) / 2);
}

LaneMoments::LaneMoments(LaneShape shape) : shape_(shape), values_(lane_size(shape) * kStrip) {}

void LaneMoments::add_multiples(Index to, const LaneValues& multiples, Index from) {
  double* sums = lanes(to);
  const double* terms = lanes(from);
  if (shape_.parts == 1) {
    LaneValues totals;
    for (Index lane = 0; lane < kStrip; ++lane)
      totals[lane] = sums[lane] + multiples[lane] * terms[lane];
    std::ranges::copy(totals, sums);
    return;
  }
  for (Index lane = 0; lane < kStrip; ++lane) {
    if (terms[lane] == 0) continue;
    DoubleDouble sum{sums[lane], sums[kStrip + lane] + multiples[lane] * terms[kStrip + lane]};
    sum.add_product(multiples[lane], terms[lane]);
    DoubleDouble normalized{sum.high};
    normalized.add(sum.low);
    sums[lane] = normalized.high;
    sums[kStrip + lane] = normalized.low;
  }
}

void LaneMoments::add_to_column(Index col, LaneValues multiples, Index other,
                                LaneValues& cancelled) {
  const auto product = [&](Index i, Index j) {
    return product_entry(std::max(i, j), std::min(i, j));
  };
  LaneValues terms;
  for (Index lane = 0; lane < kStrip; ++lane) {
    if (std::isnan(multiples[lane])) {
      multiples[lane] = 0;
      const auto clear = [&](Index at) {
        for (Index part = 0; part < shape_.parts; ++part) lanes(at)[part * kStrip + lane] = 0;
      };
      clear(kLaneMeans + col);
      clear(kLaneMeans + shape_.width + col);
      for (Index i = 0; i < shape_.width; ++i) clear(product(col, i));
    }
    terms[lane] = squares(col, lane) + square(multiples[lane]) * squares(other, lane);
  }
  add_multiples(kLaneMeans + col, multiples, kLaneMeans + other);
  add_multiples(kLaneMeans + shape_.width + col, multiples, kLaneMeans + shape_.width + other);
  // The column is on both sides of its squares: once as it was, and once as it has become.
  add_multiples(product(col, col), multiples, product(col, other));
  for (Index i = 0; i < shape_.width; ++i) {
    if (i != col) add_multiples(product(col, i), multiples, product(other, i));
  }
  add_multiples(product(col, col), multiples, product(col, other));
  for (Index lane = 0; lane < kStrip; ++lane) {
    const double left = squares(col, lane);
    if (!(terms[lane] <= cancelled[lane] * left) && terms[lane] != 0)
      cancelled[lane] = left > 0 ? terms[lane] / left : INFINITY;
  }
}

void LaneMoments::set_leading(const LaneMoments& wider) {
  const Index size = shape_.parts * kStrip;
  double* next = values_.data();
  const auto copy = [&](Index at, Index count) {
    next = std::copy_n(&wider.values_[at * size], count * size, next);
  };
  const Index features = shape_.width - 1;
  const Index y = wider.shape_.width - 1;
  const auto copy_row = [&](Index at) {
    copy(at, features);
    copy(at + y, 1);
  };
  copy(0, kLaneMeans);
  copy_row(kLaneMeans);
  copy_row(kLaneMeans + wider.shape_.width);
  copy(wider.product_entry(0, 0), features * (features + 1) / 2);
  copy_row(wider.product_entry(y, 0));
}

void LaneMoments::load_lane(Index lane, std::span<const double> stored) {
  for (Index k = 0; k < std::ssize(stored); ++k) values_[k * kStrip + lane] = stored[k];
}

void LaneMoments::store_lane(Index lane, std::span<double> stored) const {
  for (Index k = 0; k < std::ssize(stored); ++k) stored[k] = values_[k * kStrip + lane];
}

void LaneMoments::load_lane(Index lane, const Shape& shape, const Moments& moments, Index rows) {
  const ColumnSummary& columns = moments.columns;
  const Vector& scale = columns.scaling.scale;
  const auto set = [&](Index at, double value) { values_[at * kStrip + lane] = value; };
  const auto in_table = [&](Index j) { return j < shape.features() ? j : shape.target(0); };
  bool is_in_range = true;
  for (Index i = 0; i < shape_.width; ++i) {
    const Index col = in_table(i);
    DoubleDouble mean{columns.scaling.shift[col]};
    mean.add(columns.offset[col] / scale[col]);
    set(kLaneMeans + i, mean.high);
    set(kLaneMeans + shape_.width + i, mean.low);
    for (Index j = 0; j <= i; ++j)
      set(product_entry(i, j), moments.cross(in_table(j), col) / scale[col] / scale[in_table(j)]);
    is_in_range &= std::abs(mean.high) + columns.standard_deviation(col) < kLargestLaneValue;
  }
  set(kLaneWeight, columns.weight);
  set(kLaneRows,
      is_in_range ? static_cast<double>(rows) : std::numeric_limits<double>::quiet_NaN());
}

LaneFits::LaneFits(const Shape& table, LaneShape shape)
    : table_(table),
      factor_(LaneMoments::lane_size(shape) * kStrip),
      solution_((kCoefficients + 2 * table.features()) * kStrip) {}

Index LaneFits::take_least_norm(const LaneMoments& moments, Index lane, bool is_ridge) {
  const Index features = table_.features();
  const auto factor = [&](Index i, Index j) {
    return factor_[(i * (i + 1) / 2 + j) * moments.shape().parts * kStrip + lane];
  };
  // The factor holds any ridge, which counts as a row for each feature.
  const Index rows = static_cast<Index>(moments.rows(lane)) + (is_ridge ? features : 0);
  const Shape shape(rows, table_.epsilons(), 1, table_.centre);
  ColumnSummary summary{Scaling(shape.width()), Vector(padded(shape.width())),
                        Vector(shape.width()), moments.weight(lane)};
  Matrix reduced(padded(features), padded(shape.width()));
  for (Index i = 0; i <= features; ++i) {
    const Index col = i < features ? i : shape.target(0);
    summary.scaling.shift[col] = moments.mean(i, lane);
    summary.squares[col] = moments.squares(i, lane);
    for (Index k = 0; k <= i && k < features; ++k)
      reduced(k, col) = std::sqrt(factor(k, k)) * (k < i ? factor(i, k) : 1);
  }
  const NormalFactor normal = NormalFactor::from_reduced(shape, summary, reduced, 0);
  const Vector slopes = normal.solution(0);
  DoubleDouble intercept{moments.mean(features, lane)};
  for (Index j = 0; j < features; ++j) {
    solution_[(kCoefficients + j) * kStrip + lane] = slopes[j];
    intercept.add_product(moments.mean(j, lane), -slopes[j]);
  }
  solution_[kIntercept * kStrip + lane] = intercept.value();
  return std::ssize(normal.columns().basis);
}

}  // namespace fastfit
