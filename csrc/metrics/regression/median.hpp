// The weighted median of absolute errors, by selection.
#pragma once

#include "design/columns/column.hpp"

namespace fastfit {

// Where the weight splits exactly in half, the mean of the two errors beside the split. Throws
// NonFinite.
double median_absolute_error(const Column& truth, const Column& prediction, const Weights& weights);

}  // namespace fastfit
