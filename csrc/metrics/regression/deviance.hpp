// The sum behind the Tweedie deviances, in one threaded pass.
#pragma once

#include "design/columns/column.hpp"

namespace fastfit {

struct DevianceSum {
  double deviance = 0;
  double weight = 0;

  void merge(const DevianceSum& other) {
    deviance += other.deviance;
    weight += other.weight;
  }
};

// For a power below 0 or from 1 up. Throws NonFinite, also for a value outside the power's domain.
DevianceSum sum_deviances(double power, const Column& truth, const Column& prediction,
                          const Weights& weights);

}  // namespace fastfit
