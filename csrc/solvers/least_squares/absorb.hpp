// What is left of some columns once factors have explained all that they can.
#pragma once

#include "design/dataset.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// The columns' share of error, at most.
constexpr double kAbsorbedError = 1e-8;

// X is the factors, and the targets are the columns. Writes their weighted residuals end to end,
// with zeros in the rows without weight and in a column that is explained whole. Returns false if
// the iterations did not settle.
bool absorb_factors(const Dataset& data, double* residuals);

}  // namespace fastfit
