// The thin SVD A = U·diag(values)·Vᵀ, and the eigendecomposition of a symmetric matrix, by LAPACK.
#pragma once

#include "linalg/matrix.hpp"

namespace fastfit {

struct Svd {
  Matrix u;
  Vector values;  // Descending.
  Matrix vt;
};

Svd singular_value_decomposition(Matrix a);
Vector singular_values(Matrix a);

// Overwrites a symmetric A, given by its upper triangle, with its eigenvectors. Returns their
// values, ascending.
Vector to_eigenvectors(Matrix& a);

}  // namespace fastfit
