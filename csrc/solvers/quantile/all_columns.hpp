// An exact quantile fit on all of a dataset's columns at once: the interior-point method, then a
// walk to a vertex. Tall problems may first be cut down to the rows near the fit, by Portnoy and
// Koenker's preprocessing.
#pragma once

#include "solvers/plan.hpp"
#include "solvers/quantile/pinball_program.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

struct PinballProblem {
  const Dataset& data;
  const Coordinates& coordinates;
  const Vector& l1;
  Pinball slopes;
  double z_scale;
  std::span<const Interval> bounds = {};  // Empty if no variable has one.

  PinballProgram program(bool is_dense = true) const {
    return {data, coordinates, l1, bounds, slopes, is_dense};
  }
};

struct PinballFit {
  Result result;
  Vector dual;  // In the data's rows; empty if they were cut down.
};

PinballFit fit_all_columns(const PinballProblem& problem, const Plan& plan, Vector start,
                           const Options& options);

}  // namespace fastfit
