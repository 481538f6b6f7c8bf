#include "model/curvature/factor_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "design/passes/gram.hpp"
#include "model/curvature/class_curvatures.hpp"

namespace fastfit {
namespace {

// The weighted sums of the scaled columns, and of their squares, side by side.
Matrix sum_columns(const Design& x, const Scaling& scaling, const Vector& weights) {
  const auto sum_chunk = [&](Range chunk) {
    Matrix totals(padded(x.cols()), 2);
    Vector largest(totals.rows());
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      double roots[kMaxBlockRows + kStrip] = {};
      kernels().square_roots(&weights[rows.begin], rows.size(), roots);
      x.summarize(rows, {scaling.shift.data(), scaling.scale.data(), roots},
                  {&totals(0, 0), &totals(0, 1), largest.data()});
    });
    return totals;
  };
  return reduce_chunks(x.row_chunks(), sum_chunk, add_matrix);
}

}  // namespace

double passes_for_factor_blocks(const Dataset& data) {
  constexpr Index kManyFactors = 8;    // With fewer, the Gram matrix costs only some passes.
  constexpr double kLeastPasses = 40;  // The blocks take 20 to 40 where they do well.
  constexpr double kEntryTime = 60;    // In the products of a fit by elimination, in nanoseconds.
  const std::span<const Factor> factors = data.x.factors();
  if (!data.centre || std::ssize(factors) < kManyFactors) return 0;
  const auto rows = static_cast<double>(data.rows());
  double entries = 0;
  for (Index f = 0; f < std::ssize(factors); ++f) {
    for (Index g = 0; g < f; ++g)
      entries += std::min(rows, static_cast<double>(factors[f].levels) * factors[g].levels);
  }
  const double passes =
      (2 * data.x.gram_time() + kEntryTime * entries / rows) / (data.x.product_time(1) + 4);
  return passes >= kLeastPasses ? passes : 0;
}

FactorBlocks::FactorBlocks(const Design& x, const Scaling& scaling, std::span<const double> offsets,
                           const Vector& weights, std::span<const double> ridge)
    : weight_(std::max(kernels().total(weights.data(), x.rows()), 1e-300)),
      sums_(x.cols()),
      means_(x.cols()),
      inverse_(x.cols()) {
  const Matrix totals = sum_columns(x, scaling, weights);
  for (Index j = 0; j < x.cols(); ++j) {
    const double diagonal = totals(j, 1) + ridge[j];
    if (scaling.scale[j] == 0 || !(diagonal > 1e-300)) continue;
    sums_[j] = totals(j, 0);
    means_[j] = sums_[j] / weight_ - offsets[j];
    inverse_[j] = 1 / diagonal;
  }
  std::vector<char> is_level(x.cols());
  for (const Factor& factor : x.factors()) {
    double rest = weight_;
    for (Index j = factor.first; j < factor.columns().end; ++j) {
      is_level[j] = 1;
      rest -= square(sums_[j]) * inverse_[j];
    }
    factors_.push_back({factor.columns(), std::max(rest, 1e-12 * weight_)});
  }
  for (Index j = 0; j < x.cols(); ++j) {
    if (!is_level[j] && inverse_[j] > 0) numbers_.push_back(j);
  }
  if (!numbers_.empty()) factor_numbers(x, scaling, weights, ridge);
}

void FactorBlocks::factor_numbers(const Design& x, const Scaling& scaling, const Vector& weights,
                                  std::span<const double> ridge) {
  const Index count = std::ssize(numbers_);
  Scaling own(count + 1);
  std::ranges::copy(numbers_of(scaling.shift), own.shift.begin());
  std::ranges::copy(numbers_of(scaling.scale), own.scale.begin());
  const Matrix gram = gram_matrix({*x.view(numbers_), {}, std::nullopt, true}, own, {{0, x.rows()}},
                                  weights.data());
  Matrix centred(count, count);
  for (Index j = 0; j < count; ++j) {
    for (Index i = 0; i <= j; ++i)
      centred(i, j) = gram(i, j) - gram(i, count) * gram(j, count) / weight_;
    centred(j, j) = std::max(centred(j, j), 0.0) + ridge[numbers_[j]];
  }
  of_numbers_ = std::make_unique<DenseCurvature>(centred);
}

Vector FactorBlocks::numbers_of(std::span<const double> v) const {
  Vector part(numbers_.size());
  std::ranges::transform(numbers_, part.begin(), [&](Index j) { return v[j]; });
  return part;
}

Vector FactorBlocks::multiply(std::span<const double> v) const {
  Vector product(v.size());
  for (const auto& [columns, rest] : factors_) {
    const double total = kernels().dot(&sums_[columns.begin], &v[columns.begin], columns.size());
    for (Index j = columns.begin; j < columns.end; ++j)
      product[j] = inverse_[j] > 0 ? v[j] / inverse_[j] - sums_[j] * total / weight_ : 0;
  }
  const Vector part = of_numbers_ ? of_numbers_->multiply(numbers_of(v)) : Vector();
  for (Index k = 0; k < std::ssize(part); ++k) product[numbers_[k]] = part[k];
  product.back() = weight_ * (v.back() + dot(means_, v));
  axpy(product.back(), means_, product);
  return product;
}

void FactorBlocks::solve(std::span<double> v) const {
  axpy(-v.back(), means_, v);
  Vector part = numbers_of(v);
  if (of_numbers_) of_numbers_->solve(part);
  for (Index j = 0; j < std::ssize(inverse_); ++j) v[j] *= inverse_[j];
  for (Index k = 0; k < std::ssize(part); ++k) v[numbers_[k]] = part[k];
  for (const auto& [columns, rest] : factors_) {  // By Sherman and Morrison's formula.
    const double shared =
        kernels().dot(&sums_[columns.begin], &v[columns.begin], columns.size()) / rest;
    for (Index j = columns.begin; j < columns.end; ++j) v[j] += shared * sums_[j] * inverse_[j];
  }
  v.back() = v.back() / weight_ - dot(means_, v);
}

std::unique_ptr<Curvature> factor_blocks(const Design& x, const Coordinates& coordinates,
                                         const std::vector<Vector>& weights,
                                         std::span<const double> ridge) {
  Scaling scaling = coordinates.scaling();
  Vector offsets(x.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    scaling.scale[j] = coordinates.inverse_unit(j);
    offsets[j] = coordinates.offset(j) * scaling.scale[j];
  }
  std::vector<std::unique_ptr<Curvature>> blocks(weights.size());
  parallel_for(std::ssize(blocks), [&](Index k) {
    blocks[k] = std::make_unique<FactorBlocks>(x, scaling, offsets, weights[k],
                                               ridge.subspan(k * coordinates.stride()));
  });
  if (blocks.size() == 1) return std::move(blocks[0]);
  return std::make_unique<ClassCurvatures>(std::move(blocks), ridge);
}

}  // namespace fastfit
