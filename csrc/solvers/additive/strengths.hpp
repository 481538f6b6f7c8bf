// Fellner–Schall steps towards the strengths that maximise the restricted likelihood (Wood and
// Fasiolo 2017). At its maximum, each penalty is as large as the model itself would expect.
#pragma once

#include "solvers/additive/prior.hpp"

namespace fastfit::additive {

// One penalty at the fit, over the dispersion, and what it would be on average if the terms were
// drawn from their priors. A term's expected penalties add up to its degrees of freedom.
struct PenaltySize {
  double found = 0;
  double expected = 0;
};

struct StrengthLimits {
  double least;
  double most;
  // How many degrees of freedom draw a strength towards the others of its pool. One that stands
  // out from those leaves the pool.
  double pooling;
};

// `sizes` has an entry for each of the strengths. Returns the likelihood's steepest slope before
// the step, in standard errors.
double step_strengths(std::span<Strength* const> strengths, std::span<const PenaltySize> sizes,
                      const StrengthLimits& limits);

}  // namespace fastfit::additive
