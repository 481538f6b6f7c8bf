// The Hessian of scored rows and a ridge. It is never stored: conjugate gradients multiply by it,
// with one gather by rows and one by columns. Tables are models, as in scored_rows.hpp.
#pragma once

#include "design/compressed/rounded_gather.hpp"
#include "linalg/preconditioned_cg.hpp"
#include "model/hessian_free/ridge_columns.hpp"
#include "model/hessian_free/scored_rows.hpp"

namespace fastfit {

struct NewtonStep {
  Index products;
  double share_left;  // About the step's error over its length, in the Hessian's norm.
};

class GatheredHessian {
 public:
  // Keeps a reference to the rows.
  GatheredHessian(ScoredRows& rows, Index outputs, RidgeColumns columns);

  const RidgeColumns& columns() const { return columns_; }

  // Writes about −H⁻¹·gradient to `step`, for the rows' present curvatures. The gradient is that
  // for centred columns.
  NewtonStep find_step(const Table& gradient, const CgLimits& limits, Table& step);

  // As conjugate_gradients() takes them.
  double start();
  double multiply();
  double advance(double length, double curvature, double squares);

 private:
  void renew_preconditioner();
  bool can_round() const;
  double share_left() const;
  void turn(double length, double kept);
  CgColumns state(Range columns);
  Range intercept() const { return {features_, features_ + 1}; }

  ScoredRows& rows_;
  Index outputs_;
  RidgeColumns columns_;
  const Gathers& x_;
  Index features_;
  Index width_;
  double row_length_;  // A typical row's Σ x² / ridge.
  QuickGathers quick_;
  double renewed_at_ = -INFINITY;  // The rows' travel, at the preconditioner's last renewal.
  Vector gains_;                   // What each product of this step took off the squared error.
  double first_squares_ = 0;
  double last_squares_ = 0;
  Buffer<double> inverse_diagonal_;
  Table direction_;
  Table residual_;
  const Table* gradient_ = nullptr;
  Table* solution_ = nullptr;
  Vector constants_;  // What the direction adds to each output's scores, beside X·direction.
  Vector totals_;     // Over the rows, of the last product.
  double ridge_energy_ = 0;
};

}  // namespace fastfit
