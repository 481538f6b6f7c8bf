// The test of a smooth fit that all but interpolates a wide X. Its derivatives are then no measure
// of the objective's excess, and the ridge's own value is. The score test would take a time that is
// cubic in the columns, and fail.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

// Whether the objective has a duality gap that is slight beside the ridge, after a few more of the
// solver's steps if it takes them.
bool closes_ridge_gap(const Problem& problem, Result& result, const Options& options,
                      const Solver& solver);

}  // namespace fastfit
