// Ridge regression's leave-one-out residuals at many alphas, from one singular value decomposition:
// each is the ordinary residual over 1 − leverage.
#pragma once

#include "design/dataset.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// Residuals are multiplied by √weight. Column k·alphas + a is for target k and alpha a. A row for
// which rounding spoils that quotient has NaN, and must be left out by a new fit.
struct LeaveOneOut {
  Vector squares;    // Their sums of squares.
  Matrix residuals;  // Only if asked for.
};

// Alphas are positive. Throws NonFinite.
LeaveOneOut leave_one_out(const Dataset& data, const Vector& alphas, bool keep_residuals);

}  // namespace fastfit
