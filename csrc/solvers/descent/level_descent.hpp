// Coordinate descent on the sparse Hessian of a design with many levels. Sweeps alone crawl there,
// since a factor's levels nearly add up to the ones, or to another factor's levels. So they only
// choose the support, and Newton's steps on it do the rest. Classes take turns.
#pragma once

#include <memory>

#include "model/linear_objective.hpp"
#include "solvers/descent/descent_model.hpp"

namespace fastfit {

class LevelDescent final : public DescentModel {
 public:
  // Keeps references.
  LevelDescent(const Dataset& data, const Coordinates& coordinates, const Family& family);

  Vector minimize(const SeparablePenalty& penalty, const Point& from, bool renew, double accuracy,
                  Index rounds) override;

 private:
  const Design& x_;
  const Coordinates& coordinates_;
  LinearObjective objective_;
  bool saturates_;
  std::shared_ptr<const SparseGram> hessian_;
  double damping_ = 1e-3;  // Of Newton's steps, as a share of the diagonal.
};

}  // namespace fastfit
