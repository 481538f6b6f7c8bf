// The sums behind the regression metrics, each in one threaded pass. All throw NonFinite.
#pragma once

#include <vector>

#include "design/columns/column.hpp"

namespace fastfit {

// The weighted sum of squares about the mean, by Chan's merge of blocks.
struct Spread {
  double weight = 0;
  double mean = 0;  // Relative to the first value that has weight.
  double squares = 0;

  void merge(const Spread& other);
};

struct ErrorSums {
  double errors = 0;
  Spread spread;  // Of the true values. Only its weight is summed unless it was asked for.
};

// One result for each pair of columns.
std::vector<ErrorSums> sum_errors(ErrorFunction function, const std::vector<Column>& truth,
                                  const std::vector<Column>& prediction, const Weights& weights,
                                  bool with_spread);

// The weighted sum of the residuals' squares about their mean.
double residual_squares(const Column& truth, const Column& prediction, const Weights& weights);

// The largest absolute error of a row that has weight.
double largest_error(const Column& truth, const Column& prediction, const Weights& weights);

}  // namespace fastfit
