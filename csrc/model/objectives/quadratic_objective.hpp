// The squared loss from its moments: an objective that never reads the rows again.
#pragma once

#include "model/coordinates.hpp"
#include "model/objectives/objective.hpp"
#include "moments/moments.hpp"

namespace fastfit {

class QuadraticObjective final : public Objective {
 public:
  // The moments are under the coordinates' scaling, and each output has its target among them.
  QuadraticObjective(const Moments& moments, const Coordinates& coordinates);

  Index rows() const override { return 1; }
  Evaluation evaluate(std::span<const double> point, Index every) const override;
  Matrix hessian(std::span<const double> /*point*/, Index /*every*/) const override {
    return hessian_;
  }
  Matrix gradient_products(std::span<const double> point, std::span<const Index> columns,
                           const RowSample& sample) const override;
  Matrix hessian_root(std::span<const double> point, std::span<const Index> columns,
                      double least_curvature) const override;
  bool reads_rows() const override { return false; }
  double pass_cost(Index /*every*/) const override { return 0.2 * square(hessian_.rows()); }
  double hessian_cost(Index every) const override { return pass_cost(every); }

 private:
  Matrix hessian_;  // Of one output; both triangles.
  Evaluation at_zero_;
};

}  // namespace fastfit
