// An exact quantile fit: the interior-point method, then a walk to a vertex. Tall dense problems
// are first cut down to the rows near the fit, by Portnoy and Koenker's preprocessing.
#pragma once

#include "solvers/pinball_program.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

Result fit_quantile(const Dataset& data, const Coordinates& coordinates, const Penalty& penalty,
                    Pinball slopes, Vector start, double z_scale, const Options& options);

}  // namespace fastfit
