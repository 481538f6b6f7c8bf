// Huber regression with its scale σ fitted too (Owen's concomitant estimate):
// minimises Σ weight·(σ + H(r / σ)·σ) + alpha·‖w‖², where H(z) is z² up to epsilon and linear
// beyond.
#pragma once

#include "model/source.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

struct JointHuber {
  Result result;
  double scale;
};

using SmoothSolver = std::function<Result(const Problem&, Vector, const Options&)>;

// `ridge` is alpha over the total weight.
JointHuber fit_joint_huber(const Source& source, const Coordinates& coordinates, double epsilon,
                           double ridge, JointHuber start, double z_scale, const Options& options,
                           const SmoothSolver& solve);

}  // namespace fastfit
