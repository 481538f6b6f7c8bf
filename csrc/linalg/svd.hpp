// The thin singular value decomposition A = U·diag(values)·Vᵀ, by LAPACK.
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

}  // namespace fastfit
