// The problem of joint_huber.hpp on a wide sparse X, by an interior-point method on its dual. Such
// an X fits most rows exactly, so that σ vanishes and the loss is kinked. The dual stays a
// quadratic with bounds, and its Newton equations stay well conditioned as σ falls.
#pragma once

#include <optional>

#include "solvers/task.hpp"

namespace fastfit {

// The task's l2 is alpha over the total weight. The optimality is at least ten times the duality
// gap over the objective. Nothing if X does not suit, a column has no ridge, or the gap does not
// close.
std::optional<Fit> dual_huber(const Task& task, const Coordinates& coordinates, double epsilon,
                              const Options& options);

}  // namespace fastfit
