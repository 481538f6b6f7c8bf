// The Hessian of scored rows and a ridge. It is never stored: conjugate gradients multiply by it,
// with one gather by rows and one by columns. Tables are models, as in scored_rows.hpp.
#pragma once

#include <optional>

#include "design/compressed/rounded_gather.hpp"
#include "linalg/preconditioned_cg.hpp"
#include "model/hessian_free/scored_rows.hpp"

namespace fastfit {

// Some columns of X, in its own units. Each vector has a last entry for the intercept.
struct RidgeColumns {
  Gathers x;
  Vector ridge;      // The same for all outputs.
  Vector means;      // Of X − shift, if the columns are centred; zero for the intercept.
  Vector variances;  // Zero where the coefficient is not free.
};

class GatheredHessian {
 public:
  // Keeps a reference to the rows.
  GatheredHessian(ScoredRows& rows, Index outputs, RidgeColumns columns);

  const RidgeColumns& columns() const { return columns_; }

  // Writes about −H⁻¹·gradient to `step`, for the rows' present curvatures. The gradient is that
  // for centred columns.
  CgOutcome find_step(const Table& gradient, const CgLimits& limits, Table& step);

  // As conjugate_gradients() takes them.
  double start();
  double multiply();
  double advance(double length, double curvature, double squares);

 private:
  // Both products read a copy or neither does, so that H stays symmetric.
  struct RoundedGathers {
    RoundedGather rows;
    RoundedGather columns;
  };

  void renew_preconditioner();
  void make_rounded_copies();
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
  Index steps_ = 0;
  std::optional<RoundedGathers> rounded_;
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
