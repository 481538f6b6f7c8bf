// A fit for each group of a dataset's rows, on all threads. A group that fails spoils no other.
#pragma once

#include <functional>
#include <vector>

#include "design/columns/factor.hpp"
#include "solvers/setup.hpp"

namespace fastfit {

enum class GroupStatus : std::uint8_t {
  not_fitted,  // It was not asked for, or it failed; a fit of its own would say why.
  ok,
  too_few_rows,
  dependent_columns,
  not_converged,
  separated,
  not_finite
};

// A group's values are NaN until it is fitted.
struct GroupFits {
  GroupFits(Index groups, Index outputs, Index features, bool with_errors);

  // Sets a group's status to what `fit` returns, or to what it throws.
  void attempt(Index group, const std::function<GroupStatus()>& fit);

  Buffer<double> coef;       // Groups × outputs × features.
  Buffer<double> intercept;  // Groups × outputs.
  Buffer<double> errors;     // The standard errors of each group's coefficients and intercept.
  std::vector<GroupStatus> status;
};

// A group's penalty is the request's times its alpha. A group whose alpha is NaN is left out, as
// any without weight must be.
GroupFits fit_groups(const Dataset& data, const LevelRows& groups, const Family& family,
                     const PenaltyForm& penalty, const Request& request,
                     std::span<const double> alphas);

}  // namespace fastfit
