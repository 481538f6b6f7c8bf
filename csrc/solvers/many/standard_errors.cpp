#include "solvers/many/standard_errors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "design/passes/gram.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/inverse_diagonal.hpp"
#include "linalg/triangular.hpp"
#include "model/families/family_registry.hpp"
#include "model/prediction/predict.hpp"
#include "moments/covariance.hpp"
#include "moments/normal_factor.hpp"

namespace fastfit {
namespace {

constexpr double kUndetermined = std::numeric_limits<double>::quiet_NaN();

// The Gram matrix of the scaled [X | 1] with its largest factor eliminated, whose block is
// diagonal. So the time is cubic only in the other columns.
class EliminatedGram {
 public:
  explicit EliminatedGram(const Dataset& data)
      : data_(data), summary_(summarize_columns(data)), gram_(gram_matrix(data, summary_.scaling)) {
    part_columns();
    factor_complement();
  }

  // Whether it has the fit's rank, and its products leave the errors eight digits.
  bool is_accurate(Index rank) const {
    return std::ssize(levels_) + root_.cols() - std::ssize(dependent_) == rank + data_.centre &&
           (others_.empty() || smallest_singular_value(root_, lengths_) > 1e-4);
  }

  // The standard errors for residuals of unit variance.
  Vector deviations() const {
    const Vector& scale = summary_.scaling.scale;
    Vector found(data_.features() + 1, kUndetermined);
    const Vector variances = variances_of_others();
    Vector intercept(others_.size());
    for (Index i = 0; i < std::ssize(others_); ++i) {
      const Index j = others_[i];
      found[j] = std::sqrt(variances[i]) * scale[j];
      intercept[i] = j == data_.ones() ? 1 : -summary_.scaling.shift[j] * scale[j];
    }
    if (data_.centre) found[data_.ones()] = std::sqrt(variance_of(std::move(intercept)));
    for (const Index j : levels_)
      found[j] = std::sqrt(1 + variance_of(products_of(j)) / gram_(j, j)) * scale[j] /
                 std::sqrt(gram_(j, j));
    return found;
  }

 private:
  // Of the squares of a combination's root, the share along dependencies that may be rounding.
  static constexpr double kMostLeak = 1e-16;

  void part_columns() {
    Range largest{};
    for (const FactorColumns& factor : data_.factors) {
      if (factor.columns.size() > largest.size()) largest = factor.columns;
    }
    const Vector noise = column_noise(data_, summary_, false);
    for (Index j = 0; j < data_.features(); ++j) {
      if (std::sqrt(summary_.squares[j]) <= noise[j]) continue;
      (j >= largest.begin && j < largest.end ? levels_ : others_).push_back(j);
    }
    if (data_.centre) others_.push_back(data_.ones());
  }

  Vector products_of(Index level) const {
    Vector products(others_.size());
    for (Index i = 0; i < std::ssize(others_); ++i)
      products[i] = gram_(std::min(level, others_[i]), std::max(level, others_[i]));
    return products;
  }

  // A dependent column gets a row to itself, so that a solve shows what lies along its dependency.
  void factor_complement() {
    const Index size = std::ssize(others_);
    Matrix complement(size, size);
    Vector floors(size);
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i <= j; ++i) complement(i, j) = gram_(others_[i], others_[j]);
      lengths_.push_back(std::sqrt(complement(j, j)));
      floors[j] = 1e-11 * complement(j, j);
    }
    for (const Index level : levels_) {
      const Vector products = products_of(level);
      for (Index j = 0; j < size; ++j) {
        if (products[j] == 0) continue;
        axpy(-products[j] / gram_(level, level), std::span(products).first(j + 1),
             complement.column(j));
      }
    }
    root_ = semidefinite_root(std::move(complement), floors);
    for (Index j = 0; j < size; ++j) {
      if (root_(j, j) > 0) continue;
      root_(j, j) = lengths_[j];
      dependent_.push_back(j);
    }
  }

  // Of a combination of the other columns' coefficients.
  double variance_of(Vector combination) const {
    solve_upper_transposed(root_, combination);
    double leak = 0;
    for (const Index k : dependent_) leak += square(combination[k]);
    const double variance = dot(combination, combination);
    return leak > kMostLeak * variance ? kUndetermined : variance;
  }

  Vector variances_of_others() const {
    Vector variances = inverse_diagonal(root_);
    for (const Index k : dependent_) {
      Vector dependency(k + 1);
      dependency[k] = 1;
      solve_upper(root_, dependency);
      for (Index i = 0; i <= k; ++i) {
        if (square(dependency[i]) > kMostLeak * variances[i]) variances[i] = kUndetermined;
      }
    }
    return variances;
  }

  const Dataset& data_;
  ColumnSummary summary_;
  Matrix gram_;
  std::vector<Index> levels_;  // The columns that vary: those of the largest factor,
  std::vector<Index> others_;  // and the others, with any ones last.
  Vector lengths_;             // Of the others.
  Matrix root_;
  std::vector<Index> dependent_;  // Among the others.
};

Vector deviations_by_qr(const Dataset& data) {
  const Covariance covariance = coefficient_covariance(data);
  Vector deviations(data.features() + 1, kUndetermined);
  for (Index j = 0; j < data.features() + data.centre; ++j) {
    deviations[j] = 0;
    for (Index k = 0; k < covariance.root.cols(); ++k)
      deviations[j] = std::hypot(deviations[j], covariance.root(j, k));
  }
  for (const Index j : covariance.aliased) deviations[j] = kUndetermined;
  return deviations;
}

double residual_squares(const Dataset& data, const LinearModel& model) {
  Buffer<double> fitted(data.rows());
  predict_means({data.x, model, *make_family({"squared"})}, false, fitted.data());
  double squares = 0;
  for_each_block({0, data.rows()}, kMaxBlockRows, [&](Range block) {
    double scratch[2][kMaxBlockRows];
    squares += kernels().sum_errors({ErrorKind::squared}, data.targets[0].read(block, scratch[0]),
                                    &fitted[block.begin],
                                    read_weights(data.weights, block, scratch[1]), block.size());
  });
  return squares;
}

}  // namespace

Vector standard_errors(const Dataset& data, const LeastSquaresResult& fit, Index rows) {
  const Index freedom = rows - data.centre - fit.rank;
  // An iterative fit has too many columns for a Gram matrix.
  if (freedom <= 0 || fit.rank < 0 || data.features() > data.x.cell_limits().gram_columns)
    return Vector(data.features() + 1, kUndetermined);
  const Dataset x{data.x, {}, data.weights, data.centre};
  const EliminatedGram gram(x);
  Vector errors = gram.is_accurate(fit.rank) ? gram.deviations() : deviations_by_qr(x);
  scale_by(std::sqrt(residual_squares(data, {fit.coef, fit.intercept}) / freedom), errors);
  return errors;
}

}  // namespace fastfit
