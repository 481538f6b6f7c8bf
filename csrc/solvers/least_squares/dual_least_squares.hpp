// Least squares on a wide X through its n × n system: w = Aᵀ(AAᵀ + alpha)⁻¹y, where A is the
// centred and weighted X. Columns keep their relative sizes, which the least norm and the penalty
// depend on.
#pragma once

#include "design/column_summary.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

class DualLeastSquares {
 public:
  // Keeps references to both arguments.
  DualLeastSquares(const Dataset& data, const ColumnSummary& summary, bool ridge);

  // Returns false where the rows are too near dependence for this method.
  bool factor(double alpha);

  // Slopes on the scaled columns, after factor().
  Vector solve(Index target) const;

  Index rank() const;

  // After factor(0): a matrix with the singular values of A.
  Matrix root() const;

 private:
  void form_kernel();
  void centre(Vector& weighted) const;

  const Dataset& data_;
  const ColumnSummary& summary_;
  double unit_ = 1;     // A is multiplied by this, to keep its squares in range.
  Vector multipliers_;  // From scaled columns to A's; zero for a constant column.
  double noise_ = 0;    // The largest rounding noise of a column of A.
  Vector roots_;        // √weight.
  Matrix kernel_;       // AAᵀ, upper triangle.
  double alpha_ = 0;
  Matrix r_;
  double contraction_ = 0;
};

}  // namespace fastfit
