// DeLong's variance of an AUC. A row's placement is the share of the other class that it ranks
// rightly against; the AUC is each class's mean placement, and its variance is the sum of those
// means'.
#pragma once

#include "metrics/sort/ranked_rows.hpp"

namespace fastfit {

// The variance is NaN unless each class has two rows.
struct AreaEstimate {
  double area;
  double variance;
};

// These take no weights, and throw NonFinite on a NaN score.
AreaEstimate estimate_area(const ScoredLabels& input);

struct AreaComparison {
  double area_a;
  double area_b;
  double variance;  // Of their difference.
};

// Two scores of the same rows.
AreaComparison compare_areas(const ScoredLabels& a, const ScoredLabels& b);

}  // namespace fastfit
