// Weighted sums behind the regression metrics.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

template <class Step>
FASTFIT_INLINE Vec load_weights(Step step, const double* weights) {
  return weights ? step.load(weights) : step.zero_rest(broadcast(1));
}

inline double total(const double* values, Index count) {
  return sum_terms(count, [=](auto step, Vec so_far) { return so_far + step.load(values); });
}

inline double sum_errors(ErrorKind kind, const double* y, const double* prediction,
                         const double* weights, Index count) {
  // The weight multiplies the error before it is squared, so that a zero weight prevents overflow.
  const auto sum_of = [=](auto add) {
    return sum_terms(count, [=](auto step, Vec total) {
      return add(step.load(y) - step.load(prediction), load_weights(step, weights), total);
    });
  };
  switch (kind) {
    case ErrorKind::absolute:
      return sum_of(
          [](Vec error, Vec weight, Vec total) { return fma(weight, abs(error), total); });
    case ErrorKind::squared:
      return sum_of(
          [](Vec error, Vec weight, Vec total) { return fma(weight * error, error, total); });
  }
  return 0;
}

inline void sum_deviations(const double* y, double anchor, double centre, const double* weights,
                           Index count, double* sums) {
  Vec totals[3] = {};
  for_each_vector(count, [&](auto step) {
    const Vec weight = load_weights(step, weights);
    const Vec deviation = (step.load(y) - anchor) - centre;
    totals[0] += weight * deviation;
    totals[1] += weight * deviation * deviation;
    totals[2] += weight;
  });
  for (int i = 0; i < 3; ++i) sums[i] = sum(totals[i]);
}

}  // namespace
}  // namespace fastfit
