// Huber regression with its scale σ fitted too (Owen's concomitant estimate):
// minimises Σ weight·(σ + H(r / σ)·σ) + alpha·‖w‖², where H(z) is z² up to epsilon and linear
// beyond.
#pragma once

#include "solvers/certify.hpp"

namespace fastfit {

struct HuberStart {
  Vector x;
  double scale;
};

// `ridge` is alpha over the total weight.
Fit fit_joint_huber(const Source& source, const Coordinates& coordinates, double epsilon,
                    double ridge, HuberStart start, double z_scale, const Options& options,
                    const Solver& solver);

}  // namespace fastfit
