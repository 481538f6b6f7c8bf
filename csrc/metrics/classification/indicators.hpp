// The confusion of rows that may each have several labels, in one threaded pass.
#pragma once

#include <vector>

#include "design/columns/column.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct IndicatorCounts {
  // A column for each label: its weighted true positives, false positives, false negatives and true
  // negatives.
  Matrix of_labels;
  Matrix of_rows;  // A column for each of the first three, unweighted.
};

// There is a column for each label. Throws NonFinite unless all values are 0 or 1.
IndicatorCounts count_indicators(const std::vector<Column>& truth,
                                 const std::vector<Column>& predicted, const Weights& weights);

}  // namespace fastfit
