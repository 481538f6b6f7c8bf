// Quantile regression as a linear program on residuals r = y − A·x:
// minimise Σ above·max(r, 0) + below·max(−r, 0). A has the data's rows, in a point's variables, and
// then a row e_j with y = 0 for each variable that has an L1 penalty. A bound is such a row too,
// with y at the bound and a cost on one side that no gain can pay for.
#pragma once

#include <vector>

#include "model/coordinates.hpp"
#include "model/families/family.hpp"
#include "model/penalties/interval.hpp"

namespace fastfit {

// Keeps references. The dataset's targets are y and any offset; costs sum to a mean loss. Unless
// the program `is_dense`, nothing may be square in its size: no gram() and no replace().
class PinballProgram {
 public:
  PinballProgram(const Dataset& data, const Coordinates& coordinates, const Vector& l1,
                 std::span<const Interval> bounds, Pinball slopes, bool is_dense = true);

  const Design& x() const { return data_.x; }
  const Coordinates& coordinates() const { return coordinates_; }
  Index rows() const { return std::ssize(y); }
  Index data_rows() const { return data_.rows(); }
  Index size() const { return coordinates_.size(); }
  bool is_dense() const { return is_dense_; }
  bool is_free(Index j) const { return coordinates_.is_free(j); }
  // The variable of each row after the data's.
  const std::vector<Index>& penalised() const { return penalised_; }

  Vector multiply(const Vector& x) const;  // Zero in rows without cost.
  Vector project(const Vector& d) const;
  // `every` is a RowSample's, and must be 1 once a variable has been replaced.
  Matrix gram(const Vector& weights, Index every = 1) const;
  // Σ weight·a·aᵀ over the variables' columns a in the data's rows, as an upper triangle. It is
  // zero in rows without cost. No variable has been replaced.
  Matrix row_products(const Vector& weights) const;
  Vector row(Index i) const;

  Vector residuals(const Vector& x) const;
  double objective(const Vector& residuals) const;

  // From now on the variable stands for a move along `direction`, in which it takes part.
  void replace(Index variable, const Vector& direction);

  // A point in the variables as they were before any replacement.
  Vector to_original(const Vector& x) const;

  // The rms of what the rounding of X adds to multiply(x).
  double rounding(const Vector& x) const;

  Vector y;
  Vector above;
  Vector below;

 private:
  struct Replacement {
    Index variable;
    Vector direction;  // In the original variables.
    Vector column;     // Of A.
  };

  Vector without_replaced(Vector x) const;

  const Dataset& data_;
  const Coordinates& coordinates_;
  bool is_dense_;
  std::vector<Index> penalised_;
  std::vector<Replacement> replacements_;
};

}  // namespace fastfit
