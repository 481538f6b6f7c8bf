// The dense Gram matrix of numbers and factors. Two factors give a weighted cross-tabulation, a
// factor with numbers gives sums by level, and a factor with itself is diagonal.
#pragma once

#include "design/passes/gram.hpp"
#include "design/stacked/stacked_design.hpp"

namespace fastfit {

// The pass's X consists of these parts.
Matrix stacked_gram(const Stack& parts, const GramPass& pass);

}  // namespace fastfit
