// Whether a small gradient shows that a fit is at its optimum. It does not if one far cell makes a
// column's standard deviation, or if columns are nearly dependent. So the gradient g is measured
// against the spread of its own terms d·a, a row's loss derivative times the row: gᵀB⁻¹g, where B
// is the mean of d²·a·aᵀ. That is Rao's score statistic over n. It does not depend on the columns'
// units or combinations, and a row that makes most of B also makes the statistic at least 1 / n.
#pragma once

#include <span>
#include <vector>

#include "solvers/solver.hpp"

namespace fastfit {

struct ScoreTest {
  std::vector<Index> failed;  // Columns along which the objective may still fall, ascending.
  // Those that take part in a dependency among the rows that have a derivative. They are dependent
  // in X, unless rows without one are what sets them apart.
  std::vector<Index> dependent;
};

// Tests these free columns, which ascend, at a result that has its gradient.
ScoreTest score_test(const Problem& problem, const Shape& shape, const Result& fit,
                     std::span<const Index> columns);

// Whether samples of the rows clear all of them, for less than a pass over X.
bool passes_cheap_score_test(const Problem& problem, const Shape& shape, const Result& fit,
                             std::span<const Index> columns);

}  // namespace fastfit
