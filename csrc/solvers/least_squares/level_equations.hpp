// The normal equations (AᵀWA + alpha·scale²)·u = g of a design with factors, where A is the scaled
// and centred X. A subclass holds vectors over the rows in a form of its own, which is linear.
#pragma once

#include <memory>
#include <optional>

#include "moments/moments.hpp"
#include "moments/schur_solver.hpp"
#include "solvers/least_squares/level_relations.hpp"

namespace fastfit {

// Vectors over the columns are padded.
class LevelEquations {
 public:
  // The share of a column's squares below which solve() cannot see a direction.
  static constexpr double kJitter = 1e-13;

  // Keeps references.
  LevelEquations(const Shape& shape, const ColumnSummary& summary)
      : shape_(shape), summary_(summary), varies_(shape.features()) {}
  virtual ~LevelEquations() = default;

  // Comes before the rest.
  virtual void set_alpha(double alpha);

  const Shape& shape() const { return shape_; }
  const ColumnSummary& summary() const { return summary_; }
  double alpha() const { return alpha_; }
  double ridge(Index j) const {
    return alpha_ * summary_.scaling.scale[j] * summary_.scaling.scale[j];
  }
  const Vector& noise() const { return noise_; }  // See column_noise().
  const std::vector<char>& varies() const { return varies_; }
  SchurSolver& solver();  // Made when first needed.
  bool is_factored() const { return solver_ && solver_->is_factored(); }

  // A·u, and a centred target.
  virtual Vector image(const Vector& u) const = 0;
  virtual Vector target(Index k) const = 0;

  // Σ weight·a·image over the rows.
  virtual double row_product(const Vector& a, const Vector& image) const = 0;
  double squares_of(const Vector& image) const { return std::abs(row_product(image, image)); }

  // The share of the columns' squares that such a sum may be off by, beyond noise().
  virtual double product_rounding() const = 0;

  virtual LevelRelations relations() const = 0;

  // Aᵀ·W·residuals − ridge·u: the right-hand side of a step from u.
  Vector descent(const Vector& residuals, const Vector& u) const;

  // With this tolerance, two solves reach the rounding of the residuals.
  static constexpr double kTolerance = 2e-7;
  virtual Vector solve(Vector g, double tolerance);

  // Σ ridge·u·v over the columns.
  double ridge_product(const Vector& u, const Vector& v) const;

 protected:
  // Aᵀ·W·a
  virtual Vector column_products(const Vector& a) const = 0;

  virtual std::shared_ptr<const SparseGram> gram() const = 0;

 private:
  const Shape& shape_;
  const ColumnSummary& summary_;
  double alpha_ = 0;
  Vector noise_;
  std::vector<char> varies_;
  std::unique_ptr<SchurSolver> solver_;
};

}  // namespace fastfit
