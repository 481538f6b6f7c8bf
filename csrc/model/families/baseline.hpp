// A constant model and the scale of y, from a sample of the targets. Outliers move neither.
#pragma once

#include "design/passes/column_summary.hpp"
#include "model/families/family.hpp"

namespace fastfit {

struct Baseline {
  Start start;
  double y_shift = 0;  // Taken off y, so that residuals keep their digits far from zero.
  double z_scale = 1;  // The size of a large change in the predictions.
};

// The dataset's targets are y and any offset. Refuses a y whose squares float64 cannot hold.
Baseline find_baseline(const Dataset& data, const ColumnSummary& summary, const Family& family);

// The same for the squared loss, from the summary alone.
Baseline mean_baseline(const Shape& shape, const ColumnSummary& summary);

}  // namespace fastfit
