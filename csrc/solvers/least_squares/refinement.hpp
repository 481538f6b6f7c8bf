// Iterative refinement of a least-squares fit, for as long as its error estimate asks.
#pragma once

#include <vector>

#include "moments/normal_factor.hpp"
#include "moments/residual_products.hpp"

namespace fastfit {

struct RefinedFit {
  ScaledFit fit;
  Index passes;
};

// Adds to scaled slopes the intercept that takes the fit through the means.
ScaledFit complete_fit(const Shape& shape, const ColumnSummary& summary, Index target,
                       Vector slopes);

std::vector<RefinedFit> refine(const Dataset& data, const ColumnSummary& summary,
                               const NormalFactor& factor, double alpha,
                               const std::vector<Index>& targets);

}  // namespace fastfit
