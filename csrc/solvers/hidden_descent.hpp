// Where columns are nearly dependent, the gradient along their difference is too small for a
// stopping test to see, and the curvature too small for a Gram matrix to hold, yet the objective
// may fall far. A Gram matrix still shows which way that difference lies, and one step along it
// tells.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

// If the objective falls that way from the fit, gives it Stop::nearly_dependent and the columns to
// blame. Without `has_rows`, the problem's objective stands in for the data's.
void check_hidden_descent(const Problem& problem, const Dataset& data, bool has_rows, double tol,
                          Result& fit);

}  // namespace fastfit
