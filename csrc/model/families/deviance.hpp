// The deviances of many models' scores for the same rows, such as those of a path on a test set.
#pragma once

#include <span>

#include "model/families/family.hpp"

namespace fastfit {

// Σ weight·deviance for each model. `scores` holds one row after another, each with the outputs of
// one model after another. A row of zero weight may have an infinite loss. The family must be
// compiled.
Vector total_deviances(const Family& family, std::span<const double> y,
                       std::span<const double> scores, Index models,
                       std::span<const double> weights);

}  // namespace fastfit
