// The confusion matrix in sparse form, found together with its labels in one threaded pass.
#pragma once

#include <vector>

#include "design/columns/column.hpp"

namespace fastfit {

// For each distinct pair of a true and a predicted label: its first row, and its rows' weight.
struct LabelPairs {
  std::vector<Index> rows;
  std::vector<double> weights;
};

// Throws NonFinite on a NaN label.
LabelPairs count_label_pairs(const Column& truth, const Column& prediction, const Weights& weights);

}  // namespace fastfit
