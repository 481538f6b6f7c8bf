// A scorer's rows in bins of score: where to cut, and what each bin holds.
#pragma once

#include "metrics/sort/ranked_rows.hpp"

namespace fastfit {

// For each depth, the highest score such that the rows at or above it have that share of all
// weight. The depths ascend. Throws NonFinite on a NaN score.
Vector scores_at_depths(const ScoredLabels& input, const Vector& depths);

// An entry for each bin.
struct BinSums {
  Vector weight;
  Vector positive;  // The positive rows' weight.
  Vector score;     // Σ weight·score.

  void merge(const BinSums& other);
};

// A row's bin is the number of edges at or below its score. The edges ascend, and no score is NaN.
BinSums sum_bins(const ScoredLabels& input, const Vector& edges);

}  // namespace fastfit
