// The Hessian ridge + Aᵀ·B·Bᵀ·A of a wide X, solved with through one equation for each row and
// output, by Woodbury's identity. A is X in the solver's variables, and B is a root of each row's
// curvature.
#pragma once

#include "design/dataset.hpp"
#include "model/coordinates.hpp"
#include "model/curvature/curvature.hpp"

namespace fastfit {

// Whether those equations are few enough to be worth it.
bool suits_row_curvature(const Shape& shape, Index outputs);

// Whether they also give good steps on these columns.
bool solves_by_rows(const Shape& shape, const Coordinates& coordinates);

class RowCurvature final : public Curvature {
 public:
  // Keeps references to the first two. `curvatures` has a column for each output, as a LossBlock
  // has them, and `shares` are the rows' weights over their sum. All outputs have the ridge of the
  // first.
  RowCurvature(const Dataset& data, const Coordinates& coordinates, const Matrix& curvatures,
               const Vector& shares, std::span<const double> ridge);

  Vector multiply(std::span<const double> v) const override;
  void solve(std::span<double> v) const override;

  // At the dual point that a Newton step gives, for the true ridge. Infinite if a free column has
  // no ridge, or if the step moves a score beyond `reach`, as it does in the tail of a far row's
  // loss.
  double duality_gap(std::span<const double> gradient, std::span<const double> ridge,
                     double reach) const;

 private:
  Matrix row_kernel(const Vector& shares) const;
  void divide_by_ridge(std::span<double> v) const;
  Vector to_rows(std::span<const double> v) const;    // Bᵀ·A·v
  Vector from_rows(std::span<const double> t) const;  // Aᵀ·B·t

  const Dataset& data_;
  const Coordinates& coordinates_;
  Matrix roots_;          // √(share·curvature)
  Matrix probabilities_;  // Zero for one output.
  Vector ridge_;
  Matrix r_;
};

}  // namespace fastfit
