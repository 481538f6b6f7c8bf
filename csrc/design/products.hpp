// Threaded products with all of X.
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

}  // namespace fastfit
