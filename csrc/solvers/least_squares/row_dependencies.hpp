// Combinations of a table's rows that vanish, such as the difference of a row and its repeat.
#pragma once

#include <span>

#include "linalg/matrix.hpp"

namespace fastfit {

class RowDependencies {
 public:
  RowDependencies() = default;

  // One in each column. They are independent, and need not be orthogonal.
  explicit RowDependencies(Matrix combinations);

  Index count() const { return combinations_.cols(); }
  const Matrix& combinations() const { return combinations_; }

  // Takes out of v its part in their span.
  void remove_from(std::span<double> v) const;

  // Adds to an upper triangle a matrix that has their span, and is as large there as the triangle's
  // diagonal.
  void fill(Matrix& products) const;

  // So many irregular mixtures of them all, of unit length.
  Matrix mixtures(Index wanted) const;

 private:
  Matrix combinations_;
  Matrix r_;  // The Cholesky factor of their products with each other.
};

}  // namespace fastfit
