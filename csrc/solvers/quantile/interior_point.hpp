// Mehrotra's predictor-corrector on the dual of the pinball program (the Frisch–Newton method):
// maximise yᵀa with Aᵀa = 0 and −below ≤ a ≤ above.
#pragma once

#include "solvers/quantile/pinball_program.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

// The optimality is the duality gap over the objective, or over z_scale where outliers make the
// objective the larger.
Result interior_point(const PinballProgram& program, Vector start, double z_scale,
                      const Options& options);

}  // namespace fastfit
