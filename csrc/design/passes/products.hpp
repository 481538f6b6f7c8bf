// Products with all of X, on all threads.
#pragma once

#include <span>

#include "design/design.hpp"
#include "runtime/memory.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// (X − shift)·w. Arguments and results are padded.
Vector multiply(const Design& x, const Vector& shift, std::span<const double> w);

// (X − shift)ᵀ·d. The shift and the result are padded.
Vector project(const Design& x, const Vector& shift, const Vector& d);

// The same for each column of a matrix, in one pass.
Matrix multiply(const Design& x, const Vector& shift, const Matrix& w);
Matrix project(const Design& x, const Vector& shift, const Matrix& d);

// One row of X − shift, padded.
Vector row_of(const Design& x, Shift shift, Index row);

}  // namespace fastfit
