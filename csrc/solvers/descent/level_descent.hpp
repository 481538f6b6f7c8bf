// Coordinate descent on the sparse Hessian of a design with many levels. Sweeps alone crawl there,
// since a factor's levels nearly add up to the ones, or to another factor's levels. So they only
// choose the support, and Newton's steps on it do the rest. Classes take turns.
#pragma once

#include <memory>
#include <optional>

#include "model/families/family.hpp"
#include "model/objectives/objective.hpp"
#include "solvers/descent/descent_model.hpp"
#include "solvers/descent/support_descent.hpp"

namespace fastfit {

class LevelDescent final : public DescentModel {
 public:
  // Keeps references. With `passes_are_cheap`, a result may leave out a column that should leave
  // zero, for the next pass to show.
  LevelDescent(const Objective& objective, const Shape& shape, const Coordinates& coordinates,
               const LossTraits& loss, bool passes_are_cheap = false);

  Vector minimize(const Penalty& penalty, const Point& from, bool renew, double accuracy,
                  Index rounds) override;

 private:
  const Objective& objective_;
  const Shape& shape_;
  const Coordinates& coordinates_;
  bool saturates_;
  bool tries_support_;
  std::optional<SupportDescent> on_support_;
  std::shared_ptr<const SparseGram> hessian_;
  double damping_ = 1e-3;  // Of Newton's steps, as a share of the diagonal.
};

}  // namespace fastfit
