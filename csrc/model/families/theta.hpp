// What a search for the negative binomial's θ needs.
#pragma once

#include <span>

namespace fastfit {

// The derivative in θ of Σ weight·log-likelihood. It keeps its digits as θ grows and its terms
// cancel. Empty weights are ones.
double theta_slope(std::span<const double> y, std::span<const double> means,
                   std::span<const double> weights, double theta);

}  // namespace fastfit
