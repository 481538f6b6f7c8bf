// The iterative methods by name.
#pragma once

#include <string>

#include "solvers/plan.hpp"
#include "solvers/task.hpp"

namespace fastfit {

struct Method {
  Solver solver;  // Null for coordinate descent, which keeps its state along a path.
  // Beyond so many iterations, root_newton() takes over a problem of few variables.
  Index stall_after = std::numeric_limits<Index>::max();
  bool needs_certifying = true;
  bool takes_any_penalty = false;  // Otherwise the driver refuses all but a SeparablePenalty.
  std::function<Vector(const Problem&, Vector)> improve_start = nullptr;
};

// "auto" is for smooth problems, and "none" only evaluates the start. Keeps references.
Method make_method(const std::string& name, const Source& source, const Plan& plan,
                   const Options& options);

}  // namespace fastfit
