// Least squares on a wide X through its n × n system: w = Aᵀ(AAᵀ + alpha)⁻¹y, where A is the
// centred and weighted X.
#pragma once

#include "solvers/least_squares/row_dependencies.hpp"
#include "solvers/least_squares/row_kernel.hpp"

namespace fastfit {

class DualLeastSquares {
 public:
  // Keeps references.
  DualLeastSquares(const Dataset& data, const ColumnSummary& summary, const RowKernel& kernel)
      : data_(data), summary_(summary), kernel_(kernel) {}

  // Returns false where the rows, at unit length, have a singular value under `least` that is not
  // rounding. Refinement in plain doubles leaves an error of about eps over that value.
  bool factor(double alpha, double least = 1e-4);

  // Slopes on the scaled columns, after factor().
  Vector solve(Index target) const;

  // Whether factor() had to set aside combinations of rows that vanish.
  bool has_dependent_rows() const { return dependencies_.count() > 0; }

  // After factor(), without such rows: each row's residual in the fit to the others, times √weight,
  // for each scaled target. It is NaN where rounding spoils it.
  Matrix held_out_residuals() const;

  // A scaled target, centred and weighted as A is.
  Vector centred_target(Index target) const;

  Index rank() const;

  // After factor(0): a matrix with the singular values of A.
  Matrix root() const;

 private:
  Matrix filled_kernel(double alpha) const;
  bool try_factor(double alpha, double least);
  void find_dependencies();
  Matrix column_products(const Matrix& combinations, Range which) const;
  bool dependencies_hold() const;
  void refine_dependencies();
  void centre(std::span<double> weighted) const;
  void keep_in_range(std::span<double> weighted) const;
  Vector weighted_residuals(Index target, const Vector& fitted) const;

  const Dataset& data_;
  const ColumnSummary& summary_;
  const RowKernel& kernel_;
  RowDependencies dependencies_;
  bool searched_ = false;  // For dependencies.
  double alpha_ = 0;       // In the kernel's units.
  Matrix r_;
  double contraction_ = 0;
};

}  // namespace fastfit
