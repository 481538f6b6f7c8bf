// Level equations on rows in memory. Products come from the rows, and keep the digits that the Gram
// matrix has lost. A vector over the rows is padded, and zero in those without weight.
#pragma once

#include "solvers/least_squares/factor_iterations.hpp"
#include "solvers/least_squares/level_equations.hpp"

namespace fastfit {

class RowEquations final : public LevelEquations {
 public:
  // Keeps references.
  RowEquations(const Dataset& data, const ColumnSummary& summary);

  const Dataset& data() const { return data_; }
  const Vector& weights() const { return weights_; }

  void set_alpha(double alpha) override;
  Vector solve(Vector g, double tolerance) override;
  Vector image(const Vector& u) const override;
  Vector target(Index k) const override;
  double row_product(const Vector& a, const Vector& b) const override;
  double product_rounding() const override { return 0; }
  LevelRelations relations() const override { return {data_, varies()}; }

  // What compute_moments() would give, with no second pass for X's own products.
  Moments moments() const;

 private:
  std::shared_ptr<const SparseGram> gram() const override;
  Vector column_products(const Vector& a) const override;
  void clear_unweighted(Vector& a) const;
  double weighted_total(const Vector& a) const;

  const Dataset& data_;
  Vector weights_;
  mutable std::shared_ptr<const SparseGram> gram_;  // Made when first needed.
  std::optional<FactorIterations> iterations_;
};

}  // namespace fastfit
