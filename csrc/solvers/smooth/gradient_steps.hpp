// Gradient steps of a set size, on all rows or on mini-batches.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

// w ← w − rate·gradient in X's own units, with rate = learning_rate / (1 + decay·iteration).
Result fixed_rate_descent(const Problem& problem, Vector start, const Options& options);

// The same with momentum on shuffled mini-batches; an iteration is one pass over the rows. Without
// a learning rate it steps in standardised units, reports each pass's mean iterate, and lowers its
// own rate whenever a pass gains nothing.
Result stochastic_descent(const Problem& problem, Vector start, const Options& options);

}  // namespace fastfit
