// Proximal Newton around coordinate descent, on all the columns of a dataset. For the squared loss
// the model is exact, and one step does it. The solver keeps its point and its model from one
// penalty to the next.
#pragma once

#include <memory>

#include "model/linear_objective.hpp"
#include "solvers/certificate.hpp"
#include "solvers/descent_model.hpp"

namespace fastfit {

// Whether the Hessian of this many variables is worth storing.
bool suits_gram_descent(const Design& x, Index variables);

class CoordinateDescent {
 public:
  // Keeps references to all but `stand_in`, an objective that, if given, replaces the rows.
  CoordinateDescent(const Dataset& data, const Coordinates& coordinates, const Loss& loss,
                    std::unique_ptr<Objective> stand_in, Vector start);

  // The result's gradient is that of the loss alone.
  Result solve(const Penalty& penalty, const Certificate& certificate, const Options& options);

  const LinearObjective& on_rows() const { return on_rows_; }
  const Objective* stand_in() const { return stand_in_.get(); }
  const Evaluation& evaluation() const { return loss_at_x_; }

 private:
  bool step_towards(const Problem& problem, const Point& from, const Vector& target);

  const Coordinates& coordinates_;
  LossTraits traits_;
  LinearObjective on_rows_;
  std::unique_ptr<Objective> stand_in_;
  const Objective* objective_;
  std::unique_ptr<DescentModel> model_;
  Vector x_;
  Evaluation loss_at_x_;
  double wasted_passes_ = 0;  // That a fresh model would have saved.
};

}  // namespace fastfit
