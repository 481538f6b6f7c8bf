// The objective of a linear model on data in memory. Prediction, loss and gradient are fused: each
// block of X is read once and used twice while it is in cache.
#pragma once

#include <functional>

#include "design/passes/row_sample.hpp"
#include "model/coordinates.hpp"
#include "model/families/family.hpp"
#include "model/objectives/objective.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// Keeps references. The dataset's targets are y and then, if there is one, the offset.
// SeveralTargets has a y for each output, and no offset.
class LinearObjective final : public Objective {
 public:
  LinearObjective(const Dataset& data, const Coordinates& coordinates, const Family& family);

  Index rows() const override { return data_.rows(); }
  Evaluation evaluate(std::span<const double> point, Index every) const override;
  Evaluation evaluate_batch(std::span<const double> point,
                            std::span<const Range> runs) const override;
  Matrix hessian(std::span<const double> point, Index every) const override;
  std::unique_ptr<Curvature> curvature(std::span<const double> point, Index every,
                                       std::span<const double> ridge,
                                       const RidgeBlocks& ridge_blocks,
                                       std::span<const double> gradient) const override;
  double duality_gap(std::span<const double> point, std::span<const double> gradient,
                     std::span<const double> ridge) const override;
  std::vector<Matrix> output_blocks(std::span<const double> point, Index every) const override;
  std::unique_ptr<ScoredRows> scored_rows() const override;
  std::vector<SparseGram> sparse_hessians(std::span<const double> point, Range outputs,
                                          double imbalance) const override;
  Matrix gradient_products(std::span<const double> point, std::span<const Index> columns,
                           const RowSample& sample) const override;
  Matrix hessian_root(std::span<const double> point, std::span<const Index> columns,
                      double least_curvature) const override;
  Extremes extremes(std::span<const double> point) const override;
  double pass_cost(Index every) const override;
  double hessian_cost(Index every) const override;
  double output_blocks_cost(Index every) const override;
  CurvatureCost curvature_cost(Index every) const override;

  // The next two are for a loss with straight parts, and are explained in flat_levels.hpp.
  Vector bent_columns(std::span<const double> point) const;
  // A sparse Hessian, with `ridge` raised for the flat levels. `bent` is empty unless these rows
  // are only a part.
  SparseGram hessian_with_stops(std::span<const double> point, std::span<const double> gradient,
                                double imbalance, Vector bent, std::span<double> ridge) const;

  // Calls visit(place, block, weights) from any thread, with the unweighted losses of the sample's
  // rows from position `place` on. Weights may be null.
  using Visit = std::function<void(Index, const LossBlock&, const double*)>;
  void scan(std::span<const double> point, const RowSample& sample, const Visit& visit) const;

 private:
  class Pass;
  struct Sums;
  struct BlocksOffer {
    double price = 0;  // Of the next curvature, or zero for no offer.
    bool is_of_blocks = false;
  };

  Partition chunks(const RowSample& sample) const;
  double gram_cost(Index every) const;
  double level_curvature_cost() const;
  BlocksOffer offer_blocks(Index every) const;
  bool eliminates_levels(Index every) const;
  SparseGram mean_gram(const Vector& weights) const;
  Evaluation finish(const Sums& sums, double weight) const;

  const Dataset& data_;
  const Family& family_;
  Shift shift_;
  bool solves_by_rows_;
  mutable int curvatures_made_ = 0;  // On such offers.
};

}  // namespace fastfit
