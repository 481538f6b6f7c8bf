// What a search for the negative binomial's θ needs.
#pragma once

#include <span>

#include "runtime/index.hpp"

namespace fastfit {

struct WeightedValues {
  std::span<const double> values;
  std::span<const double> weights;  // Empty for ones.

  Index size() const { return std::ssize(values); }
  double weight(Index i) const { return weights.empty() ? 1 : weights[i]; }
  bool has_all_weights() const { return weights.empty() || weights.size() == values.size(); }
};

struct ThetaDerivatives {
  double slope = 0;
  double curvature = 0;

  void merge(const ThetaDerivatives& other) {
    slope += other.slope;
    curvature += other.curvature;
  }
};

// Those in θ of Σ weight·log-likelihood, at fixed means. `counts` are y's distinct values, with the
// weight of each. The slope keeps its digits as θ grows and its terms cancel.
ThetaDerivatives theta_derivatives(const WeightedValues& y, std::span<const double> means,
                                   const WeightedValues& counts, double theta);

}  // namespace fastfit
