#include "moments/normal_factor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <string>

#include "linalg/cholesky.hpp"
#include "linalg/qr.hpp"
#include "linalg/triangular.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();

// The relative error of one of our blocked sums, with room to spare.
constexpr double kSumError = 16 * kEpsilon;

// I + B·Bᵀ, upper triangle.
Matrix identity_plus_gram(const Matrix& b) {
  const Matrix rows = b.transposed();
  Matrix result(b.rows(), b.rows());
  for_each_chunk(partition_by_cost(b.rows(), b.rows() * b.cols()), [&](Range chunk) {
    for (Index j = chunk.begin; j < chunk.end; ++j) {
      for (Index i = 0; i <= j; ++i) result(i, j) = dot(rows.column(i), rows.column(j)) + (i == j);
    }
  });
  return result;
}

}  // namespace

Vector column_noise(const Shape& shape, const ColumnSummary& summary, bool ridge) {
  // Storage rounds a value relative to its own size, and our arithmetic relative to the centred
  // one.
  const Index steps = std::min(shape.rows(), shape.width()) + 4 + shape.rows() / 1024;
  const double arithmetic = kSumError * std::sqrt(steps);
  Vector noise(shape.features());
  for (Index j = 0; j < shape.features(); ++j) {
    const double centred = std::sqrt(summary.squares[j]);
    const double whole = std::hypot(centred, summary.scaled_mean(j) * std::sqrt(summary.weight));
    const double storage = 2 * (ridge ? kEpsilon : shape.epsilons()[j]);
    noise[j] = whole > 0 ? storage * whole + arithmetic * centred : 1;
  }
  return noise;
}

NormalFactor::NormalFactor(const Shape& shape, const ColumnSummary& summary, double alpha)
    : scale_(summary.scaling.scale), lengths_(shape.features()) {
  for (Index j = 0; j < shape.features(); ++j) {
    if (summary.squares[j] == 0) continue;
    lengths_[j] = std::sqrt(summary.squares[j] + alpha * scale_[j] * scale_[j]);
    if (std::isinf(lengths_[j])) {
      throw std::invalid_argument("column " + std::to_string(j) +
                                  " of X is too small beside alpha for float64; rescale it");
    }
  }
}

std::optional<NormalFactor> NormalFactor::from_moments(const Shape& shape, const Moments& moments,
                                                       double alpha) {
  NormalFactor factor(shape, moments.columns, alpha);
  const Vector noise = column_noise(shape, moments.columns, alpha > 0);
  ColumnBasis& columns = factor.columns_;
  for (Index j = 0; j < shape.features(); ++j) {
    const bool varies = std::sqrt(moments.columns.squares[j]) > noise[j];
    (varies ? columns.basis : columns.dependent).push_back(j);
  }
  const auto& basis = columns.basis;
  const Index rank = std::ssize(basis);
  Matrix& r = factor.r_ = Matrix(rank, rank);
  for (Index j = 0; j < rank; ++j) {
    for (Index i = 0; i <= j; ++i) r(i, j) = moments.cross(basis[i], basis[j]);
    r(j, j) += alpha * factor.scale_[basis[j]] * factor.scale_[basis[j]];
  }
  if (!cholesky(r)) return std::nullopt;
  // A sum's error goes with the column's length before the offset came off.
  Vector summed = factor.lengths_;
  for (const Index j : basis) {
    summed[j] =
        std::sqrt(square(summed[j]) + square(moments.columns.offset[j]) * moments.columns.weight);
  }
  const double smallest = factor.smallest_relative_to(summed);
  // The margin over the rank rule's 1 covers the estimate's error.
  if (smallest < kLeastForCholesky || factor.smallest_relative_to(noise) < 4) return std::nullopt;
  factor.contraction_ = kSumError / square(smallest);
  factor.reduced_targets_ = Matrix(rank, shape.target_count());
  for (Index k = 0; k < shape.target_count(); ++k) {
    const auto reduced = factor.reduced_targets_.column(k);
    for (Index i = 0; i < rank; ++i) reduced[i] = moments.cross(basis[i], shape.target(k));
    solve_upper_transposed(r, reduced);
  }
  return factor;
}

// With B the combination, X·w = X[:, basis]·c for c = w[basis] + B·w[rest], and the least ‖w‖² for
// a given c is cᵀ(I + BBᵀ)⁻¹c. That leaves a problem of full rank in c.
NormalFactor NormalFactor::from_reduced(const Shape& shape, const ColumnSummary& summary,
                                        const Matrix& reduced, double alpha) {
  NormalFactor factor(shape, summary, alpha);
  const Vector& scale = factor.scale_;
  ColumnBasis& columns = factor.columns_ = find_column_basis(
      reduced, column_noise(shape, summary, alpha > 0), shape.rows() - (shape.centre ? 1 : 0));
  const Index rank = std::ssize(columns.basis);
  for (Index j = 0; j < std::ssize(columns.rest); ++j) {
    for (Index i = 0; i < rank; ++i) {
      double& entry = columns.combination(i, j);
      entry = entry * scale[columns.basis[i]] / scale[columns.rest[j]];
    }
  }
  if (!columns.rest.empty()) {
    exchange_until_bounded(columns);
    factor.metric_ = identity_plus_gram(columns.combination);
    if (!cholesky(factor.metric_)) {
      throw std::invalid_argument("dependent columns of X differ too much in size; rescale them");
    }
  }

  const Index targets = shape.target_count();
  Matrix stacked(reduced.rows() + (alpha > 0 ? rank : 0), rank + targets);
  for (Index j = 0; j < stacked.cols(); ++j) {
    const Index source = j < rank ? columns.basis[j] : shape.target(j - rank);
    std::ranges::copy(reduced.column(source), &stacked(0, j));
    if (alpha == 0 || j >= rank) continue;
    const auto penalty = stacked.column(j).last(rank);
    penalty[j] = std::sqrt(alpha) * scale[source];
    if (!columns.rest.empty()) solve_upper_transposed(factor.metric_, penalty);
  }
  QrAccumulator qr(stacked.cols());
  qr.update(stacked);
  factor.r_ = qr.triangle();
  factor.reduced_targets_ = Matrix(rank, targets);
  for (Index k = 0; k < targets; ++k) {
    std::ranges::copy(factor.r_.column(rank + k).first(rank),
                      factor.reduced_targets_.column(k).begin());
  }
  factor.contraction_ = kSumError / factor.smallest_relative_to(factor.lengths_);
  factor.orthogonal_ = true;
  return factor;
}

double NormalFactor::smallest_relative_to(const Vector& units) const {
  Vector on_basis;
  on_basis.reserve(columns_.basis.size());
  for (const Index j : columns_.basis) on_basis.push_back(units[j]);
  return smallest_singular_value(r_, on_basis);
}

double NormalFactor::error_from_products() const {
  return orthogonal_ ? square(contraction_) / kSumError : contraction_;
}

Vector NormalFactor::spread(Vector on_basis) const {
  const auto& basis = columns_.basis;
  Vector u(padded(std::ssize(lengths_)));
  for (Index i = 0; i < std::ssize(basis); ++i) on_basis[i] *= scale_[basis[i]];
  if (!columns_.rest.empty()) solve_normal(metric_, on_basis);
  for (Index i = 0; i < std::ssize(basis); ++i) u[basis[i]] = on_basis[i] / scale_[basis[i]];
  for (Index j = 0; j < std::ssize(columns_.rest); ++j) {
    u[columns_.rest[j]] = dot(columns_.combination.column(j), on_basis) / scale_[columns_.rest[j]];
  }
  return u;
}

Vector NormalFactor::solution(Index target) const {
  const auto reduced = reduced_targets_.column(target);
  Vector on_basis(reduced.begin(), reduced.end());
  solve_upper(r_, on_basis);
  return spread(std::move(on_basis));
}

Vector NormalFactor::solve(std::span<const double> g) const {
  Vector on_basis(columns_.basis.size());
  for (Index i = 0; i < std::ssize(on_basis); ++i) on_basis[i] = g[columns_.basis[i]];
  solve_normal(r_, on_basis);
  return spread(std::move(on_basis));
}

Matrix NormalFactor::unscaled_triangle() const {
  Matrix root = r_;
  for (Index j = 0; j < root.cols(); ++j) scale_by(1 / scale_[columns_.basis[j]], root.column(j));
  return root;
}

}  // namespace fastfit
