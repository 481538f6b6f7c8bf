// A = RᵀR for a symmetric positive definite A.
#pragma once

#include "linalg/matrix.hpp"

namespace fastfit {

// Overwrites A's upper triangle with R, and ignores the lower one. Returns false where A is not
// positive definite in floating point.
bool cholesky(Matrix& a);

}  // namespace fastfit
