// Level equations on rows that lie elsewhere, with one target. A vector over the rows is A·u + t·y,
// held as [u, t]. Products with the target take a pass, and the others come from the Gram matrix.
#pragma once

#include <memory>

#include "model/sources/source.hpp"
#include "solvers/least_squares/level_equations.hpp"

namespace fastfit {

class SummedEquations final : public LevelEquations {
 public:
  // Keeps references.
  SummedEquations(const Source& source, const ColumnSummary& summary);

  Vector image(const Vector& u) const override;
  Vector target(Index k) const override;
  double row_product(const Vector& a, const Vector& image) const override;
  double product_rounding() const override { return 10 * kJitter; }
  LevelRelations relations() const override {
    return {shape(), *gram_, summary().scaling, varies()};
  }

 private:
  std::shared_ptr<const SparseGram> gram() const override { return gram_; }
  // t is 0 or 1.
  Vector column_products(const Vector& a) const override;
  Vector products_by_pass(const Vector& a) const;

  std::unique_ptr<Family> family_;
  Coordinates coordinates_;
  std::unique_ptr<Objective> objective_;
  std::shared_ptr<const SparseGram> gram_;
};

}  // namespace fastfit
