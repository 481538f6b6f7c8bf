// Finds the distinct values of a column of labels, exactly, whatever its type.
#pragma once

#include <vector>

#include "design/column.hpp"

namespace fastfit {

// The first row of each distinct value, in the values' order. It stops looking once it has more
// than `most`. Throws NonFinite on a NaN.
std::vector<Index> distinct_rows(const Column& labels, Index most);

}  // namespace fastfit
