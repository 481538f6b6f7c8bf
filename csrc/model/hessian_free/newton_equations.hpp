// The equations of a Newton step on scored rows. Most columns of text are stored in one row or in
// none. Their variables are eliminated exactly, and conjugate gradients solve for the others.
#pragma once

#include <memory>
#include <vector>

#include "model/hessian_free/gathered_hessian.hpp"

namespace fastfit {

class NewtonEquations {
 public:
  // `ridge` is in X's own units, for each column and the intercept. Keeps references to the others.
  NewtonEquations(ScoredRows& rows, const Coordinates& coordinates, const Vector& ridge);

  // As GatheredHessian has it, for the curvatures of the rows' last loss. It may change those.
  NewtonStep find_step(const Table& gradient, const CgLimits& limits, Table& step);

 private:
  Vector curve_scores(const Table& model);
  void reduce_gradient(const Table& gradient, Table& step);
  void complete_step(Table& step);

  ScoredRows& rows_;
  const Coordinates& coordinates_;
  Index width_;
  std::unique_ptr<GatheredHessian> hessian_;

  // These are empty if no variable is eliminated.
  std::vector<Index> kept_;  // The columns that are left, and then the intercept.
  std::unique_ptr<Design> kept_design_;
  Vector kept_shifts_;
  Buffer<double> inverse_ridge_;  // Of each free column that is eliminated; zero for the others.
  Buffer<double> slacks_;         // Each row's Σ x²·inverse_ridge.
  Table kept_gradient_;
  Table kept_step_;
};

}  // namespace fastfit
