// Finds the table behind a sparse X that was made by one-hot encoding.
#pragma once

#include <memory>

#include "design/sparse/sparse_design.hpp"

namespace fastfit {

// A copy in which each run of adjacent columns that share no row is a factor. Null if X is small,
// or if that would store much more than X does.
std::unique_ptr<Design> factors_of_sparse(const SparseDesign& x);

}  // namespace fastfit
