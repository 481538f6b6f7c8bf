// Minimises Σ weight·(y − X·w − b)² + alpha·‖w‖² in each group. Groups are solved side by side from
// their moments, and one that this would cost digits gets the solver of a single fit.
#pragma once

#include "solvers/many/group_fits.hpp"

namespace fastfit {

// The dataset has one target, and `alphas` are as for fit_groups(). Standard errors take the
// weights as inverse variances, and mean nothing with a ridge.
GroupFits group_least_squares(const GroupedRows& rows, std::span<const double> alphas,
                              bool with_errors);

}  // namespace fastfit
