// With many factors, the Gram matrix costs their number squared a row, and elimination leaves it
// nearly full. Once the columns are centred, though, different factors are as a rule close to
// orthogonal. So products with the rows converge in few steps, if each factor's own block and that
// of the numbers precondition them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "design/dataset.hpp"
#include "model/coordinates.hpp"
#include "model/curvature/curvature.hpp"

namespace fastfit {

// What a fit by elimination would cost, in passes over the rows, where that is enough to try the
// blocks first. Otherwise zero.
double passes_for_factor_blocks(const Dataset& data);

// The weighted Gram matrix of [A | 1] plus a ridge, less the covariances between blocks. A is the
// scaled X less `offsets`.
class FactorBlocks final : public Curvature {
 public:
  // `weights` is padded. A column with a scale of zero is held at zero. The ones have no ridge.
  FactorBlocks(const Design& x, const Scaling& scaling, std::span<const double> offsets,
               const Vector& weights, std::span<const double> ridge);

  Vector multiply(std::span<const double> v) const override;
  void solve(std::span<double> v) const override;

 private:
  void factor_numbers(const Design& x, const Scaling& scaling, const Vector& weights,
                      std::span<const double> ridge);
  Vector numbers_of(std::span<const double> v) const;

  // A factor's centred block is its diagonal less sums·sumsᵀ / weight.
  struct Levels {
    Range columns;
    double rest;  // The weight less sumsᵀ·diagonal⁻¹·sums.
  };

  double weight_;
  Vector sums_;     // Of the scaled X.
  Vector means_;    // Of A.
  Vector inverse_;  // Of the uncentred diagonal with the ridge. Zero for a held column.
  std::vector<Levels> factors_;
  std::vector<Index> numbers_;
  std::unique_ptr<DenseCurvature> of_numbers_;
};

// In the coordinates' variables, from each output's weights for the rows.
std::unique_ptr<Curvature> factor_blocks(const Design& x, const Coordinates& coordinates,
                                         const std::vector<Vector>& weights,
                                         std::span<const double> ridge);

}  // namespace fastfit
