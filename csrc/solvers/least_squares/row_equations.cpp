#include "solvers/least_squares/row_equations.hpp"

#include <algorithm>

#include "design/passes/products.hpp"

namespace fastfit {

RowEquations::RowEquations(const Dataset& data, const ColumnSummary& summary)
    : LevelEquations(data, summary), data_(data), weights_(padded(data.rows())) {
  std::fill_n(weights_.begin(), data.rows(), 1.0);
  if (data.weights) kernels().to_doubles(data.weights->values, data.rows(), weights_.data());
  gram_ = std::make_shared<SparseGram>(data.x.sparse_gram(summary.scaling, weights_));
}

Vector RowEquations::image(const Vector& u) const {
  Vector coef = u;
  for (Index j = 0; j < data_.features(); ++j) coef[j] *= summary().scaling.scale[j];
  Vector z = multiply(data_.x, summary().scaling.shift, coef);
  for (Index i = 0; data_.weights && i < data_.rows(); ++i) z[i] = weights_[i] > 0 ? z[i] : 0;
  const double mean = data_.centre ? dot(weights_, z) / summary().weight : 0;
  for (Index i = 0; i < data_.rows(); ++i) z[i] -= weights_[i] > 0 ? mean : 0;
  return z;
}

Vector RowEquations::target(Index k) const {
  const Index j = data_.target(k);
  const double shift = summary().scaling.shift[j];
  const double scale = summary().scaling.scale[j];
  const double offset = summary().offset[j];
  Vector y(weights_.size());
  kernels().to_doubles(data_.targets[k].values, data_.rows(), y.data());
  for (Index i = 0; i < data_.rows(); ++i)
    y[i] = weights_[i] > 0 ? (y[i] - shift) * scale - offset : 0;
  return y;
}

Vector RowEquations::column_products(const Vector& a) const {
  Vector weighted(data_.weights ? a.size() : 0);
  for (Index i = 0; i < std::ssize(weighted); ++i) weighted[i] = weights_[i] * a[i];
  Vector g = project(data_.x, summary().scaling.shift, data_.weights ? weighted : a);
  const double total = dot(weights_, a);
  for (Index j = 0; j < data_.features(); ++j)
    g[j] = g[j] * summary().scaling.scale[j] - summary().offset[j] * total;
  return g;
}

Moments RowEquations::moments() const {
  const GramPattern& pattern = *gram_->pattern;
  Matrix all(padded(data_.width()), padded(data_.width()));
  const auto entry = [&](Index i, Index j) -> double& {
    return all(std::min(i, j), std::max(i, j));
  };
  for (Index at = 0; at < pattern.size(); ++at) {
    const Index j = pattern.columns[at];
    entry(j, j) = gram_->diagonal[at];
    if (at < pattern.corner) {
      for (Index other = 0; other < at; ++other)
        entry(pattern.columns[other], j) = gram_->corner(other, at);
      continue;
    }
    for (Index e = pattern.entries(at).begin; e < pattern.entries(at).end; ++e)
      entry(pattern.columns[pattern.positions[e]], j) = gram_->values[e];
  }
  Matrix cross = moments_from_gram(data_, summary().scaling, std::move(all)).cross;
  for (Index k = 0; k < data_.target_count(); ++k) {
    const Vector y = target(k);
    const Vector products = descent(y, Vector(data_.features()));
    std::copy_n(products.begin(), data_.features(), &cross(0, data_.target(k)));
    for (Index other = 0; other <= k; ++other)
      cross(data_.target(other), data_.target(k)) = row_product(y, other == k ? y : target(other));
  }
  return {summary(), std::move(cross)};
}

double RowEquations::row_product(const Vector& a, const Vector& b) const {
  if (!data_.weights) return dot(a, b);
  Vector weighted(a.size());
  for (Index i = 0; i < data_.rows(); ++i) weighted[i] = weights_[i] * a[i];
  return dot(weighted, b);
}

}  // namespace fastfit
