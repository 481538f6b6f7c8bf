// The Hessian of scored rows and a ridge. It is never stored: conjugate gradients multiply by it,
// with one gather by rows and one by columns. Tables are models, as in scored_rows.hpp.
#pragma once

#include "linalg/preconditioned_cg.hpp"
#include "model/scored_rows.hpp"

namespace fastfit {

class GatheredHessian {
 public:
  // `ridge` is in X's own units, for each column and the intercept, and is the same for all
  // outputs. Keeps references.
  GatheredHessian(ScoredRows& rows, const Coordinates& coordinates, const Vector& ridge);

  // Writes about −H⁻¹·gradient to `step`, for the curvature at the rows' last loss. The gradient is
  // that for centred columns. With several outputs, the step sums to zero over them.
  CgOutcome find_step(const Table& gradient, const CgLimits& limits, Table& step);

  // As conjugate_gradients() takes them.
  double start();
  double multiply();
  double advance(double length, double curvature, double squares);

 private:
  void renew_preconditioner();
  void invert_diagonal(Range columns);
  void turn(double length, double kept);
  CgColumns state(Range columns);
  Range intercept() const { return {features_, features_ + 1}; }

  ScoredRows& rows_;
  const Gathers& x_;
  const Coordinates& coordinates_;
  const Vector& ridge_;
  Index features_;
  Index width_;
  Vector means_;
  Buffer<double> inverse_totals_;
  Table inverse_diagonal_;
  Table direction_;
  Table residual_;
  Table preconditioned_;
  const Table* gradient_ = nullptr;
  Table* solution_ = nullptr;
  Vector constants_;  // What the direction adds to each output's scores, beside X·direction.
  Vector totals_;     // Over the rows, of the last product.
  double ridge_energy_ = 0;
  bool has_diagonal_ = false;
};

}  // namespace fastfit
