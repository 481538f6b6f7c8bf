// A = RᵀR for a symmetric positive definite A.
#pragma once

#include "linalg/matrix.hpp"

namespace fastfit {

// Below this singular value of the unit-length columns, refinement on a Cholesky factor would gain
// under four digits a pass, and QR is quicker.
constexpr double kLeastForCholesky = 1e-5;

// Overwrites A's upper triangle with R, and ignores the lower one. Returns false where A is not
// positive definite in floating point.
bool cholesky(Matrix& a);

// R for a semi-definite A, whose diagonal is raised by the share `jitter`, or by as much more as it
// takes. A zero on the diagonal becomes a one.
Matrix regularized_cholesky(const Matrix& a, double jitter);

// R for a semi-definite A, with zeros below the diagonal and in each row whose pivot is not above
// its floor.
Matrix semidefinite_root(Matrix a, std::span<const double> floors);

}  // namespace fastfit
