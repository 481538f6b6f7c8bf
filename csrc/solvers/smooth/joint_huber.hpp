// Huber regression with its scale σ fitted too (Owen's concomitant estimate):
// minimises Σ weight·(σ + H(r / σ)·σ) + alpha·‖w‖², where H(z) is z² up to epsilon and linear
// beyond.
#pragma once

#include "solvers/diagnostics/certify.hpp"

namespace fastfit {

// Starts from x and `scale`. The task's l2 is alpha over the total weight, and the strength of its
// blocks is a half. `solver_for` may keep a reference to the task at one scale.
Fit search_huber_scale(const Task& unscaled, const Coordinates& coordinates, double epsilon,
                       Vector x, double scale, const Options& options,
                       const std::function<Solver(const Task&)>& solver_for);

}  // namespace fastfit
