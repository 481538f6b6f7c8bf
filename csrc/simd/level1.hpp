// Vector-vector operations.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

inline double dot(const double* x, const double* y, Index count) {
  return sum_terms(count,
                   [=](auto step, Vec total) { return fma(step.load(x), step.load(y), total); });
}

inline void axpy(double factor, const double* x, double* y, Index count) {
  for_each_vector(
      count, [=](auto step) { step.store(y, fma(broadcast(factor), step.load(x), step.load(y))); });
}

inline void reflect(const double* v, Index length, double tau, double* heads, Index head_stride,
                    VectorSet<double> columns) {
  for_each_group<4>(columns.count, [&]<int count>(Width<count>, Index first) {
    double* x = columns.data + first * columns.stride;
    Vec factors[count] = {};
    for_each_vector(length, [&](auto step) {
      const Vec direction = step.load(v);
      FASTFIT_UNROLL
      for (int c = 0; c < count; ++c) {
        factors[c] = fma(direction, step.load(x + c * columns.stride), factors[c]);
      }
    });
    FASTFIT_UNROLL
    for (int c = 0; c < count; ++c) {
      double& head = heads[(first + c) * head_stride];
      const double factor = tau * (head + sum(factors[c]));
      head -= factor;
      factors[c] = broadcast(-factor);
    }
    for_each_vector(length, [&](auto step) {
      const Vec direction = step.load(v);
      FASTFIT_UNROLL
      for (int c = 0; c < count; ++c) {
        double* column = x + c * columns.stride;
        step.store(column, fma(factors[c], direction, step.load(column)));
      }
    });
  });
}

}  // namespace
}  // namespace fastfit
