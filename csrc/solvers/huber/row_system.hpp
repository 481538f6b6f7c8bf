// (X·diag(spread)·Xᵀ + diag(softness) + tie·v·vᵀ)·u + constant = b, with one unknown for each row
// of a sparse X. With an intercept, Σ u is given and the constant is solved for.
#pragma once

#include <memory>
#include <vector>

#include "design/compressed/rounded_gather.hpp"
#include "design/design.hpp"
#include "linalg/preconditioned_cg.hpp"

namespace fastfit {

class RowSystem {
 public:
  // Keeps references. `x` is the design less the shift.
  RowSystem(const Design& design, const Vector& shift, const Gathers& x, bool has_intercept,
            const Vector& v);

  // The caller writes these. A row with a softness of zero takes no part.
  Vector spread;
  Vector softness;
  Vector residual;  // b, which solve() overwrites.
  double tie = 0;

  // Until Σ residual² / softness is under `enough`. Returns whether it got there.
  bool solve(double total, double enough, Index most_products);

  const Vector& solution() const { return solution_; }
  double constant() const { return constant_; }
  // diag(spread)·Xᵀ·solution, by the same rounded X as the equations have.
  const Vector& column_solution() const { return column_solution_; }

  // As conjugate_gradients() takes them.
  double start();
  double multiply();
  double advance(double length, double curvature, double squares);

 private:
  void project(const Vector& by_rows);

  const Gathers& x_;
  // Most columns of text have one entry, and only add to the diagonal. Products read the others.
  std::vector<Index> shared_;
  Vector shared_shift_;
  std::unique_ptr<Design> shared_design_;
  Gathers shared_x_;
  QuickGathers quick_;
  bool has_intercept_;
  const Vector& v_;
  Vector inverse_diagonal_;
  Vector inverse_softness_;
  Vector solution_;
  Vector direction_;
  Vector image_;
  Vector diagonal_;  // The softness, with what the columns of one entry add.
  Vector shared_spread_;
  Vector by_columns_;  // Of the shared columns.
  Vector column_solution_;
  double total_ = 0;
  double constant_ = 0;
  double along_v_ = 0;  // v·direction
  double error_ = 0;    // What solve() compares with `enough`.
  // Sums over the rows, weighted by inverse_diagonal_.
  double ones_total_ = 0;
  double residual_total_ = 0;
  double image_total_ = 0;
};

}  // namespace fastfit
