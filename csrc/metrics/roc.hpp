// The ROC curve and the area under it. All throw NonFinite on a NaN score.
#pragma once

#include "metrics/ranked_rows.hpp"

namespace fastfit {

// The area up to a false positive rate of max_fpr, rescaled so that chance gives ½ and a perfect
// ranking 1 (McClish's correction). NaN where a class has no weight.
double roc_area(const ScoredLabels& input, double max_fpr);

// One point for each distinct score, after (0, 0) at a threshold of infinity. A class without
// weight gives NaN rates.
struct RocCurve {
  Buffer<double> false_positive_rate;
  Buffer<double> true_positive_rate;
  Buffer<double> thresholds;
};

// drop_intermediate leaves out a point whose step equals the next point's.
RocCurve roc_curve(const ScoredLabels& input, bool drop_intermediate);

struct Trapezoids {
  double area = 0;  // Σ (x[i+1] − x[i])·(y[i] + y[i+1]) / 2.
  bool rises = false;
  bool falls = false;

  void merge(const Trapezoids& other);
};

Trapezoids sum_trapezoids(const Column& x, const Column& y);

}  // namespace fastfit
