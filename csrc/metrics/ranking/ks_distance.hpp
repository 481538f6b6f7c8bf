// How far a score parts two classes.
#pragma once

#include "metrics/sort/ranked_rows.hpp"

namespace fastfit {

// Kolmogorov and Smirnov's statistic: the largest |true − false positive rate| at any threshold.
// NaN where a class has no weight. Throws NonFinite on a NaN score.
double ks_distance(Ranking ranking);

}  // namespace fastfit
