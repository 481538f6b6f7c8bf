// Leave-one-out residuals for a design with many levels, from a factor at each alpha.
#pragma once

#include "solvers/least_squares/leave_one_out.hpp"

namespace fastfit {

// As leave_one_out(). Throws std::invalid_argument if too many columns remain after elimination.
LeaveOneOut leave_one_out_by_levels(const Dataset& data, const Vector& alphas, bool keep_residuals);

}  // namespace fastfit
