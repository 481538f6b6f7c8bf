// Threaded products with all of X.
#pragma once

#include <span>

#include "design/design.hpp"
#include "runtime/memory.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// Chunks for a pass that sums a vector as long as a row for each output: enough rows that merging
// them is cheap. `extra` is the other work on a row and output, in values read.
Partition row_chunks(const Design& x, Index outputs = 1, Index extra = 2);

// (X − shift)·w. Arguments and results are padded.
Vector multiply(const Design& x, const Vector& shift, std::span<const double> w);

// (X − shift)ᵀ·d. The shift and the result are padded.
Vector project(const Design& x, const Vector& shift, const Vector& d);

// The same for several vectors in one pass, added to g.
void project(const Design& x, const Vector& shift, VectorSet<const double> d, VectorSet<double> g);

}  // namespace fastfit
