// An L1-penalised quantile fit on working sets of columns. The dual point of a set shows which
// other columns would leave zero, and at last certifies the fit on all of them, so a wrong guess
// only costs time. An iteration is a working set.
#pragma once

#include "solvers/quantile/all_columns.hpp"

namespace fastfit {

bool suits_column_search(const PinballProblem& problem, const Plan& plan);

// `dual` is empty, or that of a converged fit with the same loss and another strength of penalty.
PinballFit search_columns(const PinballProblem& problem, const Plan& plan, Vector start,
                          Vector dual, const Options& options);

}  // namespace fastfit
