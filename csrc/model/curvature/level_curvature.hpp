// Hessians of a design with factors, with no matrix the size of the levels.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "model/coordinates.hpp"
#include "model/curvature/curvature.hpp"
#include "model/penalties/ridge_blocks.hpp"
#include "moments/schur_solver.hpp"

namespace fastfit {

// Where a loss saturates, a level of a few rows can have next to no curvature, and Newton's step
// for it would spoil that for all the others. This raises `ridge`, which like `gradient` is of the
// blocks' outputs, so that no level's own step is long. What it adds vanishes with the gradient.
void bound_steps(const Shape& shape, const Coordinates& coordinates,
                 std::span<const SparseGram> blocks, std::span<const double> gradient,
                 std::span<double> ridge);

// The curvature of each output's own block and the ridge. For several classes, it is only near
// their Hessian. Keeps a reference to the coordinates.
std::unique_ptr<Curvature> curvature_of_blocks(const Coordinates& coordinates,
                                               std::vector<SparseGram> blocks,
                                               std::span<const double> ridge,
                                               const RidgeBlocks& ridge_blocks);

// One output's product with its Hessian, from the product with that of the scaled [X | 1].
Vector in_variables(const Coordinates& coordinates, std::span<const double> v,
                    const std::function<Vector(Vector)>& multiply_scaled);

// The Hessian's product, in one pass over the rows. `curvatures` has a padded column for each
// output, as Family::evaluate() gives them, and is zero in rows without weight.
Vector hessian_product(const Dataset& data, const Coordinates& coordinates,
                       const Matrix& curvatures, bool are_classes, std::span<const double> v);

// The weighted Gram matrix of one output's variables, plus a ridge. It is kept uncentred, where it
// is sparse, and vectors are converted on their way in and out.
class LevelCurvature final : public Curvature {
 public:
  struct Accuracy {
    double jitter;  // As SchurSolver takes them.
    double tolerance;
  };

  // `gram` is of the coordinates' scaled columns. Keeps a reference to the coordinates.
  LevelCurvature(const Coordinates& coordinates, SparseGram gram, std::span<const double> ridge,
                 Accuracy accuracy);

  Vector multiply(std::span<const double> v) const override;
  void solve(std::span<double> v) const override { solve(v, tolerance_); }
  void solve(std::span<double> v, double tolerance) const;

  // As SchurSolver's.
  bool has_dense_factor() const { return solver_.has_dense_factor(); }
  void factor_whole() { solver_.factor_whole(); }

 private:
  const Coordinates& coordinates_;
  mutable SchurSolver solver_;
  double tolerance_;
};

// The Hessian of several classes, whose rows have the second derivative diag(p) − p·pᵀ. It is
// multiplied from the rows, and solved by conjugate gradients with the classes' own blocks as the
// preconditioner.
class ClassCurvature final : public Curvature {
 public:
  // `probabilities` has a padded column for each class, zero in rows without weight. Keeps
  // references to the first two.
  ClassCurvature(const Dataset& data, const Coordinates& coordinates, Matrix probabilities,
                 Vector ridge, RidgeBlocks ridge_blocks, std::unique_ptr<Curvature> preconditioner);

  Vector multiply(std::span<const double> v) const override;
  void solve(std::span<double> v) const override;

 private:
  const Dataset& data_;
  const Coordinates& coordinates_;
  Matrix probabilities_;
  Vector ridge_;
  RidgeBlocks ridge_blocks_;
  std::unique_ptr<Curvature> preconditioner_;
};

}  // namespace fastfit
