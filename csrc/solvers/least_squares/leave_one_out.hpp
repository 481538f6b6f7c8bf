// Ridge regression's leave-one-out residuals at many alphas, as a rule from one decomposition:
// each is the ordinary residual over 1 − leverage.
#pragma once

#include "design/dataset.hpp"
#include "linalg/matrix.hpp"
#include "solvers/least_squares/row_kernel.hpp"

namespace fastfit {

// Residuals are multiplied by √weight. Column k·alphas + a is for target k and alpha a. A row for
// which rounding spoils that quotient has NaN, and must be left out by a new fit.
struct LeaveOneOut {
  Vector squares;    // Their sums of squares.
  Matrix residuals;  // Only if asked for.
};

// Alphas are positive. Keeps the kernel of a wide X if a fit can use it. Throws NonFinite.
LeaveOneOut leave_one_out(const Dataset& data, const Vector& alphas, bool keep_residuals,
                          KeptRowKernel& kept);

}  // namespace fastfit
