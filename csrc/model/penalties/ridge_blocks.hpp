// The part of a quadratic penalty that is not diagonal: ½·Σ xᵀ·Q·x, with a symmetric positive
// semidefinite Q for each of some runs of features, such as a curve's. Runs may overlap, as where a
// term has two penalties. Every output has the same blocks.
#pragma once

#include <span>
#include <vector>

#include "model/coordinates.hpp"

namespace fastfit {

struct SparseGram;

struct RidgeBlock {
  Index first;
  Matrix matrix;  // Both triangles.

  Index end() const { return first + matrix.cols(); }
  bool has(Index feature) const { return first <= feature && feature < end(); }
};

class RidgeBlocks {
 public:
  RidgeBlocks() = default;

  // In the coordinates' variables, from blocks on the coefficients in X's own units.
  RidgeBlocks(std::span<const RidgeBlock> of_coefficients, double strength,
              const Coordinates& coordinates);

  bool empty() const { return blocks_.empty(); }

  // These two take any variable of a point.
  double diagonal(Index variable) const;
  bool couples(Index variable) const { return !empty() && diagonal(variable) > 0; }

  // One entry of Q·x, for one output's variables.
  double row_product(Index feature, std::span<const double> x) const;

  // The next three take a point, or one output's variables. This one adds Q·x.
  void add_product(std::span<const double> x, std::span<double> sums) const;
  double value(std::span<const double> x) const;
  // How much of that value can be rounding. Its terms cancel where a curve is smooth.
  double noise(std::span<const double> x) const;

  // To the upper triangle of a Hessian: of all variables, or of those listed, in any order.
  void add_to(Matrix& upper) const;
  void add_to(Matrix& upper, std::span<const Index> variables) const;

  // To one output's Hessian on the scaled [X | 1]. The runs must lie in its dense corner.
  void add_to(SparseGram& gram, const Coordinates& coordinates) const;

 private:
  // Calls visit(matrix, its first variable) for each block of each output.
  template <class Visit>
  void for_each(Index size, const Visit& visit) const;

  std::vector<RidgeBlock> blocks_;
  Index stride_ = 1;
};

}  // namespace fastfit
