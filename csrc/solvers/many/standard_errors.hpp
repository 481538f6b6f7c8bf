// The classical standard errors of a least-squares fit, without its covariance matrix.
#pragma once

#include "solvers/least_squares/least_squares.hpp"

namespace fastfit {

// Of the coefficients and then the intercept, with NaN for one that the rows do not determine.
// `rows` have weight, and the weights are inverse variances.
Vector standard_errors(const Dataset& data, const LeastSquaresResult& fit, Index rows);

}  // namespace fastfit
