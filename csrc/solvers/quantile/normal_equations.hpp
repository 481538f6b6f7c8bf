// The weighted Gram matrix of a pinball program's rows, to solve with.
#pragma once

#include <memory>
#include <span>

#include "model/curvature/level_curvature.hpp"
#include "solvers/quantile/pinball_program.hpp"

namespace fastfit {

class NormalEquations {
 public:
  // The diagonal is raised by the share `jitter`. With many levels, iterations come before a dense
  // factor, unless that is to be made `at_once`.
  NormalEquations(const PinballProgram& program, const Vector& weights, double jitter,
                  bool at_once = false);

  // Overwrites a right-hand side with its solution. Iterations may leave the relative error
  // `tolerance`, in the matrix's own norm.
  void solve(std::span<double> v, double tolerance) const;

  bool has_dense_factor() const { return dense_ || levels_->has_dense_factor(); }

 private:
  std::unique_ptr<DenseCurvature> dense_;
  std::unique_ptr<LevelCurvature> levels_;
};

}  // namespace fastfit
