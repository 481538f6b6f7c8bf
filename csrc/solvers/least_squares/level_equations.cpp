#include "solvers/least_squares/level_equations.hpp"

#include <algorithm>
#include <cmath>

#include "design/products.hpp"
#include "moments/normal_factor.hpp"

namespace fastfit {

LevelEquations::LevelEquations(const Dataset& data, const ColumnSummary& summary)
    : data_(data), summary_(summary), weights_(padded(data.rows())), varies_(data.features()) {
  std::fill_n(weights_.begin(), data.rows(), 1.0);
  if (data.weights) kernels().to_doubles(data.weights->values, data.rows(), weights_.data());
  gram_ = std::make_shared<SparseGram>(data.x.sparse_gram(summary.scaling, weights_));
}

void LevelEquations::set_alpha(double alpha) {
  alpha_ = alpha;
  noise_ = column_noise(data_, summary_, alpha > 0);
  Vector ridges(data_.features() + 1, data_.centre ? 0 : INFINITY);
  for (Index j = 0; j < data_.features(); ++j) {
    varies_[j] = static_cast<char>(std::sqrt(summary_.squares[j]) > noise_[j]);
    ridges[j] = varies_[j] ? ridge(j) : INFINITY;
  }
  solver_.emplace(gram_, ridges, kJitter);
}

Vector LevelEquations::image(const Vector& u) const {
  Vector coef = u;
  for (Index j = 0; j < data_.features(); ++j) coef[j] *= summary_.scaling.scale[j];
  Vector z = multiply(data_.x, summary_.scaling.shift, coef);
  for (Index i = 0; data_.weights && i < data_.rows(); ++i) z[i] = weights_[i] > 0 ? z[i] : 0;
  const double mean = data_.centre ? dot(weights_, z) / summary_.weight : 0;
  for (Index i = 0; i < data_.rows(); ++i) z[i] -= weights_[i] > 0 ? mean : 0;
  return z;
}

Vector LevelEquations::target(Index k) const {
  const Index j = data_.target(k);
  const double shift = summary_.scaling.shift[j];
  const double scale = summary_.scaling.scale[j];
  const double offset = summary_.offset[j];
  Vector y(weights_.size());
  kernels().to_doubles(data_.targets[k].values, data_.rows(), y.data());
  for (Index i = 0; i < data_.rows(); ++i)
    y[i] = weights_[i] > 0 ? (y[i] - shift) * scale - offset : 0;
  return y;
}

Vector LevelEquations::descent(const Vector& residuals, const Vector& u) const {
  Vector weighted(data_.weights ? residuals.size() : 0);
  for (Index i = 0; i < std::ssize(weighted); ++i) weighted[i] = weights_[i] * residuals[i];
  Vector g = project(data_.x, summary_.scaling.shift, data_.weights ? weighted : residuals);
  const double total = dot(weights_, residuals);
  for (Index j = 0; j < data_.features(); ++j) {
    const double centred = g[j] * summary_.scaling.scale[j] - summary_.offset[j] * total;
    g[j] = varies_[j] ? centred - ridge(j) * u[j] : 0;
  }
  return g;
}

// Centred equations are the uncentred ones with a zero for the intercept.
Vector LevelEquations::solve(Vector g) {
  constexpr double kTolerance = 1e-6;  // Two solves then reach the rounding of the residuals.
  g.resize(data_.features() + 1);
  solver_->solve(g, kTolerance);
  g.pop_back();
  g.resize(padded(data_.features()));
  return g;
}

Moments LevelEquations::moments() const {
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
  Matrix cross = moments_from_gram(data_, summary_.scaling, std::move(all)).cross;
  for (Index k = 0; k < data_.target_count(); ++k) {
    const Vector y = target(k);
    const Vector products = descent(y, Vector(data_.features()));
    std::copy_n(products.begin(), data_.features(), &cross(0, data_.target(k)));
    for (Index other = 0; other <= k; ++other)
      cross(data_.target(other), data_.target(k)) = row_product(y, other == k ? y : target(other));
  }
  return {summary_, std::move(cross)};
}

double LevelEquations::row_product(const Vector& a, const Vector& b) const {
  if (!data_.weights) return dot(a, b);
  Vector weighted(a.size());
  for (Index i = 0; i < data_.rows(); ++i) weighted[i] = weights_[i] * a[i];
  return dot(weighted, b);
}

double LevelEquations::ridge_product(const Vector& u, const Vector& v) const {
  double total = 0;
  for (Index j = 0; alpha_ > 0 && j < data_.features(); ++j)
    total += varies_[j] ? ridge(j) * u[j] * v[j] : 0;
  return total;
}

}  // namespace fastfit
