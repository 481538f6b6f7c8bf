// The weighted mean loss as a function of a point: all that a solver knows of the data.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "design/passes/row_sample.hpp"
#include "design/passes/sparse_gram.hpp"
#include "model/coordinates.hpp"
#include "model/curvature/curvature.hpp"
#include "model/penalties/ridge_blocks.hpp"

namespace fastfit {

struct Evaluation {
  double value = 0;
  Vector gradient;
  double derivative_rms = 0;  // Of the rows' own loss derivatives: the gradient's natural scale.
};

// Over the rows that have weight.
struct Extremes {
  double worst_loss = 0;
  double least_curvature = INFINITY;

  void merge(const Extremes& other) {
    worst_loss = std::max(worst_loss, other.worst_loss);
    least_curvature = std::min(least_curvature, other.least_curvature);
  }
};

// In nanoseconds on one core.
struct CurvatureCost {
  double to_make;
  bool is_worth_each_step = false;  // Whatever it costs beside a pass, until the steps are small.
};

// Adds the ridge to a Hessian of one row in `every`. A column that such a sample all but missed
// gets a typical curvature, and so a step of sane size.
void complete_diagonal(Matrix& upper, const Coordinates& coordinates, Index every,
                       std::span<const double> ridge);

class ScoredRows;

// With `every` > 1, a method uses about one row in that many.
class Objective {
 public:
  // Keeps a reference.
  explicit Objective(const Coordinates& coordinates) : coordinates_(coordinates) {}
  virtual ~Objective() = default;

  virtual Index rows() const = 0;

  // Whether a sample costs less than the whole. If not, `every` is ignored.
  virtual bool can_sample() const { return true; }

  virtual Evaluation evaluate(std::span<const double> point, Index every) const = 0;

  // On a mini-batch. The result is an unbiased estimate of the whole.
  virtual Evaluation evaluate_batch(std::span<const double> point,
                                    std::span<const Range> /*runs*/) const {
    return evaluate(point, 1);
  }

  // The upper triangle. With several targets it may be the one that all outputs share.
  virtual Matrix hessian(std::span<const double> point, Index every) const = 0;

  // The Hessian with `ridge` on its diagonal and with the ridge's blocks, in the form that suits
  // the data: by default, dense. `gradient` is the whole problem's, by which a form may bound its
  // steps.
  virtual std::unique_ptr<Curvature> curvature(std::span<const double> point, Index every,
                                               std::span<const double> ridge,
                                               const RidgeBlocks& blocks,
                                               std::span<const double> gradient) const;

  // A bound on how far the loss and a ridge are above their minimum, from their gradient. Infinite
  // where none is cheap.
  virtual double duality_gap(std::span<const double> /*point*/,
                             std::span<const double> /*gradient*/,
                             std::span<const double> /*ridge*/) const {
    return INFINITY;
  }

  // With several outputs: each one's own block of the Hessian, as an upper triangle.
  virtual std::vector<Matrix> output_blocks(std::span<const double> point, Index every) const;

  // The rows, for a method that works from their scores. Null unless they are at hand and X can
  // gather. Keeps references.
  virtual std::unique_ptr<ScoredRows> scored_rows() const;

  // Where X has factors: these outputs' own blocks of the Hessian, on the scaled [X | 1]. Rows
  // where the loss is straight get some curvature, the more the larger `imbalance` is.
  virtual std::vector<SparseGram> sparse_hessians(std::span<const double> point, Range outputs,
                                                  double imbalance) const;

  // The largest of the optimality conditions' violations, as that of a level of one row.
  double imbalance(std::span<const double> violations) const;

  // The next two are over the variables of some columns, ascending, and the intercept, laid out as
  // a point is. Below, a is a row in those variables, and d its loss's derivative.

  // The mean of d²·a·aᵀ for each output, as upper triangles side by side.
  virtual Matrix gradient_products(std::span<const double> point, std::span<const Index> columns,
                                   const RowSample& sample) const = 0;

  // A triangle R whose RᵀR is the Hessian of the rows with more than `least_curvature`.
  virtual Matrix hessian_root(std::span<const double> point, std::span<const Index> columns,
                              double least_curvature) const = 0;

  // False if only moments are at hand, which have lost the digits that hessian_root() is to keep.
  virtual bool reads_rows() const { return true; }

  virtual Extremes extremes(std::span<const double> /*point*/) const { return {}; }

  // Estimated times in nanoseconds on one core, from the shape alone, so that choices repeat.
  virtual double pass_cost(Index every) const = 0;
  virtual double hessian_cost(Index every) const = 0;
  virtual double output_blocks_cost(Index every) const { return hessian_cost(every); }
  virtual CurvatureCost curvature_cost(Index every) const { return {hessian_cost(every)}; }

 protected:
  const Coordinates& coordinates_;
};

}  // namespace fastfit
