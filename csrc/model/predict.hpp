// Scores rows with a fitted linear model, in one threaded pass.
#pragma once

#include <span>

#include "design/design.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// Writes X·coef + intercept in row-major order. coef is features × outputs. Throws NonFinite.
void predict(const Design& x, const Matrix& coef, std::span<const double> intercept, double* out);

}  // namespace fastfit
