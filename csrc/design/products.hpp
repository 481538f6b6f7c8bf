// Threaded products with all of X.
#pragma once

#include "design/design.hpp"
#include "runtime/memory.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// Chunks for a pass that sums a vector as long as a row: enough rows that merging it is cheap.
Partition row_chunks(const Design& x);

// (X − shift)·w. Arguments and results are padded.
Vector multiply(const Design& x, const Vector& shift, const Vector& w);

// (X − shift)ᵀ·d. Arguments and results are padded.
Vector project(const Design& x, const Vector& shift, const Vector& d);

}  // namespace fastfit
