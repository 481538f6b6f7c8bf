// Weighted sums behind the regression metrics.
#pragma once

#include "simd/math.hpp"

namespace fastfit {
namespace {

template <class Step>
FASTFIT_INLINE Vec load_weights(Step step, const double* weights) {
  return weights ? step.load(weights) : step.zero_rest(broadcast(1));
}

inline double total(const double* values, Index count) {
  return sum_terms(count, [=](auto step, Vec so_far) { return so_far + step.load(values); });
}

inline double sum_errors(ErrorFunction function, const double* y, const double* prediction,
                         const double* weights, Index count) {
  // The weight multiplies the error before it is squared, so that a zero weight prevents overflow.
  const auto sum_of = [=](auto add) {
    return sum_terms(count, [=](auto step, Vec total) {
      return add(step.load(y) - step.load(prediction), load_weights(step, weights), total);
    });
  };
  const double parameter = function.parameter;
  switch (function.kind) {
    case ErrorKind::pinball:
      return sum_of([=](Vec error, Vec weight, Vec total) {
        return fma(weight * error, error < 0 ? broadcast(parameter - 1) : broadcast(parameter),
                   total);
      });
    case ErrorKind::huber:
      return sum_of([=](Vec error, Vec weight, Vec total) {
        const Vec clipped = -max(-abs(error), broadcast(-parameter));
        return fma(weight * clipped, abs(error) - 0.5 * clipped, total);
      });
    case ErrorKind::absolute:
      return sum_of(
          [](Vec error, Vec weight, Vec total) { return fma(weight, abs(error), total); });
    case ErrorKind::squared:
      return sum_of(
          [](Vec error, Vec weight, Vec total) { return fma(weight * error, error, total); });
    case ErrorKind::hinge:
      return sum_of([](Vec margin, Vec weight, Vec total) {
        return fma(weight, max(Vec{}, 1 - margin), total);
      });
    case ErrorKind::relative:
      return sum_terms(count, [=](auto step, Vec total) {
        const Vec size = max(broadcast(0x1p-52), abs(step.load(y)));
        return fma(load_weights(step, weights), abs(step.load(y) - step.load(prediction)) / size,
                   total);
      });
    case ErrorKind::squared_log:
      // The logarithm of the ratio, as the difference of two would lose a small error's digits.
      return sum_terms(count, [=](auto step, Vec total) {
        const Vec lower = 1 - max(-step.load(y), -step.load(prediction));
        const Vec excess = abs(step.load(y) - step.load(prediction)) / lower;
        const Vec error =
            lower > 0 ? log_one_plus(excess, 1 / (1 + excess)) : broadcast(__builtin_nan(""));
        return fma(load_weights(step, weights) * error, error, total);
      });
  }
  return 0;
}

inline double largest_error(const double* y, const double* prediction, const double* weights,
                            Index count) {
  Vec largest = {};
  for_each_vector(count, [&](auto step) {
    const Vec error = abs(step.load(y) - step.load(prediction));
    largest = max(load_weights(step, weights) > 0 ? error : Vec{}, largest);
  });
  double found = 0;
  for (Index lane = 0; lane < kLanes; ++lane) found = largest[lane] > found ? largest[lane] : found;
  return found;
}

inline void weigh_tails(const double* y, const double* prediction, const double* weights,
                        Index count, double low, double high, double* sums) {
  Vec totals[2] = {};
  for_each_vector(count, [&](auto step) {
    const Vec error = abs(step.load(y) - step.load(prediction));
    totals[0] += error < low ? load_weights(step, weights) : Vec{};
    totals[1] += error > high ? load_weights(step, weights) : Vec{};
  });
  for (int i = 0; i < 2; ++i) sums[i] = sum(totals[i]);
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
