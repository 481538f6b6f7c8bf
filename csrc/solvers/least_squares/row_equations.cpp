#include "solvers/least_squares/row_equations.hpp"

#include <algorithm>
#include <utility>

#include "design/passes/products.hpp"

namespace fastfit {
namespace {

Partition chunks_of(const Dataset& data) {
  return partition_by_cost(data.rows(), 4, kMaxBlockRows);
}

template <class Sum>
double sum_blocks(const Dataset& data, const Sum& sum) {
  const auto sum_chunk = [&](Range chunk) {
    double total = 0;
    for_each_block(chunk, kMaxBlockRows, [&](Range rows) { total += sum(rows); });
    return total;
  };
  return reduce_chunks(chunks_of(data), sum_chunk,
                       [](double& total, double part) { total += part; });
}

}  // namespace

RowEquations::RowEquations(const Dataset& data, const ColumnSummary& summary)
    : LevelEquations(data, summary), data_(data), weights_(padded(data.rows()), 1.0) {
  std::fill(weights_.begin() + data.rows(), weights_.end(), 0.0);
  if (data.weights) kernels().to_doubles(data.weights->values, data.rows(), weights_.data());
}

std::shared_ptr<const SparseGram> RowEquations::gram() const {
  if (!gram_)
    gram_ = std::make_shared<SparseGram>(data_.x.sparse_gram(summary().scaling, weights_));
  return gram_;
}

// A Gram matrix shows that iterations were too slow at another alpha, or that it is needed anyway.
void RowEquations::set_alpha(double alpha) {
  LevelEquations::set_alpha(alpha);
  constexpr double kFits = 3;  // For many targets, elimination costs about as much as for so many.
  iterations_.reset();
  const double passes = gram_ ? 0 : passes_for_factor_blocks(data_);
  if (passes > 0 && FactorIterations::suit(*this))
    iterations_.emplace(*this, data_.x, weights_, kFits * passes);
}

Vector RowEquations::solve(Vector g, double tolerance) {
  if (iterations_ && !gram_) {
    if (std::optional<Vector> found = iterations_->solve(g, tolerance)) return std::move(*found);
  }
  return LevelEquations::solve(std::move(g), tolerance);
}

Vector RowEquations::image(const Vector& u) const {
  Vector coef = u;
  for (Index j = 0; j < data_.features(); ++j) coef[j] *= summary().scaling.scale[j];
  Vector z = multiply(data_.x, summary().scaling.shift, coef);
  clear_unweighted(z);
  const double mean = data_.centre ? weighted_total(z) / summary().weight : 0;
  for_each_chunk(chunks_of(data_), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) z[i] -= mean;
  });
  clear_unweighted(z);
  return z;
}

void RowEquations::clear_unweighted(Vector& a) const {
  if (!data_.weights) return;
  for_each_chunk(chunks_of(data_), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) a[i] = weights_[i] > 0 ? a[i] : 0;
  });
}

double RowEquations::weighted_total(const Vector& a) const {
  return sum_blocks(data_, [&](Range rows) {
    return data_.weights ? kernels().dot(&weights_[rows.begin], &a[rows.begin], rows.size())
                         : kernels().total(&a[rows.begin], rows.size());
  });
}

Vector RowEquations::target(Index k) const {
  const Index j = data_.target(k);
  const double shift = summary().scaling.shift[j];
  const double scale = summary().scaling.scale[j];
  const double offset = summary().offset[j];
  Vector y(weights_.size());
  for_each_chunk(chunks_of(data_), [&](Range chunk) {
    const double* values = data_.targets[k].read(chunk, &y[chunk.begin]);
    for (Index i = 0; i < chunk.size(); ++i)
      y[chunk.begin + i] = (values[i] - shift) * scale - offset;
  });
  clear_unweighted(y);
  return y;
}

Vector RowEquations::column_products(const Vector& a) const {
  Vector weighted(data_.weights ? a.size() : 0);
  for (Index i = 0; i < std::ssize(weighted); ++i) weighted[i] = weights_[i] * a[i];
  Vector g = project(data_.x, summary().scaling.shift, data_.weights ? weighted : a);
  const double total = weighted_total(a);
  for (Index j = 0; j < data_.features(); ++j)
    g[j] = g[j] * summary().scaling.scale[j] - summary().offset[j] * total;
  return g;
}

Moments RowEquations::moments() const {
  const GramPattern& pattern = *gram()->pattern;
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
  return sum_blocks(data_, [&](Range rows) {
    const double* first = &a[rows.begin];
    double weighted[kMaxBlockRows];
    for (Index i = 0; data_.weights && i < rows.size(); ++i)
      weighted[i] = weights_[rows.begin + i] * first[i];
    return kernels().dot(data_.weights ? weighted : first, &b[rows.begin], rows.size());
  });
}

}  // namespace fastfit
