// Areas under the ranking curves. Both throw NonFinite on a NaN score.
#pragma once

#include "metrics/sort/ranked_rows.hpp"

namespace fastfit {

// The area up to a false positive rate of max_fpr, rescaled so that chance gives ½ and a perfect
// ranking 1 (McClish's correction). NaN where a class has no weight.
double roc_area(Ranking ranking, double max_fpr);

// The mean, over the positives, of the precision at their scores. NaN where they have no weight.
double average_precision(Ranking ranking);

}  // namespace fastfit
