// The diagonal of a matrix's inverse, from its Cholesky factor.
#pragma once

#include "linalg/matrix.hpp"

namespace fastfit {

// Of (RᵀR)⁻¹, for as many multiply-adds as the factor R took.
Vector inverse_diagonal(const Matrix& r);

}  // namespace fastfit
