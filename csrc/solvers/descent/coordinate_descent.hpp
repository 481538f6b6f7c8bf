// Proximal Newton around coordinate descent, on all the columns of a dataset. For the squared loss
// the model is exact, and one step does it. The solver keeps its point and its model from one
// penalty to the next.
#pragma once

#include <memory>

#include "solvers/descent/certificate.hpp"
#include "solvers/descent/descent_model.hpp"
#include "solvers/task.hpp"

namespace fastfit {

class CoordinateDescent {
 public:
  // Both keep references. This one works on the objective's Hessian, dense or sparse.
  CoordinateDescent(std::unique_ptr<Objective> objective, const Coordinates& coordinates,
                    const Task& task, Vector start);

  // This one works on the task's loss over other rows, in the way that the plan chooses for them.
  CoordinateDescent(const Dataset& data, const Coordinates& coordinates, const Task& task,
                    Vector start);

  // The result's gradient is that of the loss alone.
  Result solve(const Penalty& penalty, const Certificate& certificate, const Options& options);

  const Objective& objective() const { return *objective_; }
  const Vector& point() const { return x_; }
  const Evaluation& evaluation() const { return loss_at_x_; }

 private:
  Result solve_convex(const Penalty& penalty, const Certificate& certificate,
                      const Options& options);
  // For a quadratic loss.
  Result solve_reweighted(const Penalty& penalty, const Certificate& certificate,
                          const Options& options);
  bool step_towards(const Problem& problem, const Point& from, const Vector& target);

  const Coordinates& coordinates_;
  LossTraits traits_;
  std::unique_ptr<Objective> objective_;
  std::unique_ptr<DescentModel> model_;
  std::unique_ptr<DescentModel> bounded_model_;  // Takes over from a slow one, if not null.
  Vector x_;
  Evaluation loss_at_x_;
  double wasted_passes_ = 0;  // That a fresh model would have saved.
};

}  // namespace fastfit
