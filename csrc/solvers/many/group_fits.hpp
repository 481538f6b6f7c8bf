// A fit for each group of a dataset's rows, on all threads. A group that fails spoils no other.
#pragma once

#include <functional>
#include <vector>

#include "solvers/many/own_rows.hpp"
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
  GroupFits(Index groups, Index output_count, Index feature_count, bool with_errors);

  // Sets a group's status to what `fit` returns, or to what it throws.
  void attempt(Index group, const std::function<GroupStatus()>& fit);

  // Takes outputs × columns. A feature that the group lacks gets zero.
  void store_coef(Index group, std::span<const Index> columns, std::span<const double> values);

  Index outputs;
  Index features;
  Buffer<double> coef;       // Groups × outputs × features.
  Buffer<double> intercept;  // Groups × outputs.
  Buffer<double> errors;     // The standard errors of each group's coefficients and intercept.
  std::vector<GroupStatus> status;
};

// A group's penalty is the request's times its alpha. A group whose alpha is NaN is left out, as
// any without weight must be. There is one form of penalty, or one for each group's own features.
GroupFits fit_groups(const GroupedRows& rows, const Family& family,
                     std::span<const PenaltyForm* const> penalties, const Request& request,
                     std::span<const double> alphas);

}  // namespace fastfit
