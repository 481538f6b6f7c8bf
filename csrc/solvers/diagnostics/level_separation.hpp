// Separation among more levels than a QR factor can take, as by a level with only one class. Where
// a minimum exists, Newton's step vanishes with the gradient. Along a separating direction every
// step has about the same length, however small the gradient is.
#pragma once

#include "solvers/diagnostics/separation.hpp"

namespace fastfit {

// Returns those of the unpenalised columns that keep moving. The result has its gradient.
Separation find_separating_levels(const Problem& problem, const Result& result,
                                  std::span<const Index> unpenalised, const Shape& shape);

}  // namespace fastfit
