// Solves with an upper triangle R: the leading x.size() columns of a matrix.
#pragma once

#include <span>

#include "linalg/matrix.hpp"

namespace fastfit {

// x ← R⁻¹x
void solve_upper(const Matrix& r, std::span<double> x);

// x ← R⁻ᵀx
void solve_upper_transposed(const Matrix& r, std::span<double> x);

// x ← (RᵀR)⁻¹x
void solve_normal(const Matrix& r, std::span<double> x);

// The smallest singular value of R with column j divided by units[j], by inverse iteration. The
// estimate is never too low, and as a rule within a factor of two.
double smallest_singular_value(const Matrix& r, std::span<const double> units);

}  // namespace fastfit
