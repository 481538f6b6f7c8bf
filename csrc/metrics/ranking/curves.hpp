// Curves with a point for each distinct score, and the area under any curve.
#pragma once

#include "metrics/sort/ranked_rows.hpp"

namespace fastfit {

// What x and y are, for the rows that score at least the threshold:
enum class CurveKind : std::uint8_t {
  roc,  // The false and the true positive rate.
  precision_recall,
  counts  // The false and the true positives' weight.
};

// Thresholds fall from infinity, where no row is chosen. A class without weight gives NaN rates.
struct RankingCurve {
  Buffer<double> x;
  Buffer<double> y;
  Buffer<double> thresholds;
};

// drop_intermediate leaves out a point whose step equals the next point's. Throws NonFinite on a
// NaN score.
RankingCurve trace_curve(const ScoredLabels& input, CurveKind kind, bool drop_intermediate);

struct Trapezoids {
  double area = 0;  // Σ (x[i+1] − x[i])·(y[i] + y[i+1]) / 2.
  bool rises = false;
  bool falls = false;

  void merge(const Trapezoids& other);
};

Trapezoids sum_trapezoids(const Column& x, const Column& y);

}  // namespace fastfit
