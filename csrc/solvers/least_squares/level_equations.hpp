// The normal equations (AᵀWA + alpha·scale²)·u = g of a design with factors, where A is the scaled
// and centred X. Products come from the rows, and keep the digits that the Gram matrix has lost.
#pragma once

#include <memory>
#include <optional>

#include "moments/moments.hpp"
#include "moments/schur_solver.hpp"

namespace fastfit {

// Vectors over the rows or the columns are padded.
class LevelEquations {
 public:
  // The share of a column's squares below which solve() cannot see a direction.
  static constexpr double kJitter = 1e-13;

  // Keeps references.
  LevelEquations(const Dataset& data, const ColumnSummary& summary);

  // Comes before the rest.
  void set_alpha(double alpha);

  const Dataset& data() const { return data_; }
  const ColumnSummary& summary() const { return summary_; }
  double alpha() const { return alpha_; }
  double ridge(Index j) const {
    return alpha_ * summary_.scaling.scale[j] * summary_.scaling.scale[j];
  }
  const Vector& noise() const { return noise_; }  // See column_noise().
  const std::vector<char>& varies() const { return varies_; }
  const Vector& weights() const { return weights_; }
  SchurSolver& solver() { return *solver_; }

  // A·u, and a centred target. Both are zero in the rows without weight.
  Vector image(const Vector& u) const;
  Vector target(Index k) const;

  // Aᵀ·W·residuals − ridge·u: the right-hand side of a step from u.
  Vector descent(const Vector& residuals, const Vector& u) const;

  Vector solve(Vector g);

  // What compute_moments() would give, with no second pass for X's own products.
  Moments moments() const;

  // Σ weight·a·b over the rows.
  double row_product(const Vector& a, const Vector& b) const;
  // Σ ridge·u·v over the columns.
  double ridge_product(const Vector& u, const Vector& v) const;

 private:
  const Dataset& data_;
  const ColumnSummary& summary_;
  Vector weights_;
  std::shared_ptr<const SparseGram> gram_;
  double alpha_ = 0;
  Vector noise_;
  std::vector<char> varies_;
  std::optional<SchurSolver> solver_;
};

}  // namespace fastfit
