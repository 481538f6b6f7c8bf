// A factor of the normal equations (AᵀA + alpha·scale²)·u = g, where A is the scaled and centred X.
// Where columns are dependent, it solves for the u of least norm in X's own units.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "linalg/column_basis.hpp"
#include "moments/moments.hpp"

namespace fastfit {

// The rank rule: the length below which a scaled column, or a combination, is taken for rounding.
// A ridge problem has one solution whatever the input's precision, so it skips the storage's share.
Vector column_noise(const Shape& shape, const ColumnSummary& summary, bool ridge);

class NormalFactor {
 public:
  // By Cholesky. Nothing where the columns are too near dependence for it; constant ones are fine.
  static std::optional<NormalFactor> from_moments(const Shape& shape, const Moments& moments,
                                                  double alpha);

  // By orthogonal steps on the result of reduce_rows(). Never fails.
  static NormalFactor from_reduced(const Shape& shape, const ColumnSummary& summary,
                                   const Matrix& reduced, double alpha);

  // The solution for one of the dataset's targets. Results are padded.
  Vector solution(Index target) const;

  Vector solve(std::span<const double> g) const;

  // The share of an error that is left after one solve, with each u_j measured in lengths()[j].
  double contraction() const { return contraction_; }
  const Vector& lengths() const { return lengths_; }

  // ‖A·u‖² + penalty at a target's solution.
  double explained(Index target) const { return square(norm(reduced_targets_.column(target))); }

  // Whether solution() is as good as contraction() says. QR's can be far worse than its own.
  bool solution_within_contraction() const { return !orthogonal_; }

  // The relative error of a solution that rests on rounded cross products alone.
  double error_from_products() const;

  const ColumnBasis& columns() const { return columns_; }

  // For a Cholesky factor with alpha = 0: a matrix with the singular values of the centred X.
  Matrix unscaled_triangle() const;

 private:
  NormalFactor(const Shape& shape, const ColumnSummary& summary, double alpha);

  double smallest_relative_to(const Vector& units) const;
  Vector spread(Vector on_basis) const;

  Vector scale_;
  Vector lengths_;
  ColumnBasis columns_;     // With the combination in X's own units.
  Matrix metric_;           // Cholesky factor of I + combination·combinationᵀ; empty for I.
  Matrix r_;                // Triangle of the problem restricted to the basis.
  Matrix reduced_targets_;  // R⁻ᵀ·Aᵀ·y for each target.
  double contraction_ = 0;
  bool orthogonal_ = false;
};

}  // namespace fastfit
