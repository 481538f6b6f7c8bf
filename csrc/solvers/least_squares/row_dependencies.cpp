#include "solvers/least_squares/row_dependencies.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "design/dense/column_design.hpp"
#include "design/passes/gram.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"
#include "moments/row_products.hpp"

namespace fastfit {

RowDependencies::RowDependencies(Matrix combinations) : combinations_(std::move(combinations)) {
  if (count() == 0) return;
  const auto design = ColumnDesign::over(combinations_.data(), combinations_.rows(), count());
  const Dataset table{design, {}, std::nullopt, false};
  const Matrix gram = gram_matrix(table, Scaling(table.width()));
  Matrix products(count(), count());
  for (Index k = 0; k < count(); ++k)
    std::ranges::copy(gram.column(k).first(k + 1), &products(0, k));
  r_ = regularized_cholesky(products, 1e-16);
}

// Twice, since the first time leaves the rounding of the combinations' products.
void RowDependencies::remove_from(std::span<double> v) const {
  for (int sweep = 0; sweep < 2; ++sweep) {
    Vector parts(count());
    for (Index k = 0; k < count(); ++k) parts[k] = dot(combinations_.column(k), v);
    solve_normal(r_, parts);
    for (Index k = 0; k < count(); ++k) axpy(-parts[k], combinations_.column(k), v);
  }
}

void RowDependencies::fill(Matrix& products) const {
  if (count() == 0) return;
  const Index rows = combinations_.rows();
  double largest = 0;
  for (Index i = 0; i < rows; ++i) largest = std::max(largest, products(i, i));
  Vector multipliers(count());
  for (Index k = 0; k < count(); ++k) {
    double squares = 0;
    for (Index i = 0; i < rows; ++i)
      squares += square(combinations_(i, k)) / (products(i, i) > 0 ? products(i, i) : largest);
    multipliers[k] = 1 / std::sqrt(squares);
  }
  const auto design = ColumnDesign::over(combinations_.data(), rows, count());
  const Dataset table{design, {}, std::nullopt, false};
  const Matrix added =
      row_products(table, {Scaling(table.width()), Vector(table.width()), {}}, multipliers);
  for (Index j = 0; j < rows; ++j) axpy(1, added.column(j).first(j + 1), products.column(j));
}

Matrix RowDependencies::mixtures(Index wanted) const {
  Matrix mixed(combinations_.rows(), wanted);
  const Vector shares = irregular_vector(count() * wanted);
  for (Index m = 0; m < wanted; ++m) {
    for (Index k = 0; k < count(); ++k)
      axpy(shares[m * count() + k], combinations_.column(k), mixed.column(m));
    scale_by(1 / norm(mixed.column(m)), mixed.column(m));
  }
  return mixed;
}

}  // namespace fastfit
