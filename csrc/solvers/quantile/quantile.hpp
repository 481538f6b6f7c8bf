// Exact quantile fits, of one penalty after another.
#pragma once

#include "solvers/plan.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

class QuantileSolver {
 public:
  // Keeps a reference to the data.
  QuantileSolver(const Dataset& data, const Plan& plan) : data_(data), plan_(plan) {}

  // The problem is that of the data, with a pinball loss and no other penalty than L1 and bounds.
  Result operator()(const Problem& problem, Vector start, const Options& options);

 private:
  const Dataset& data_;
  Plan plan_;
  Vector
      dual_;  // Of the last fit on working sets, if it converged. It points to the next's columns.
};

}  // namespace fastfit
