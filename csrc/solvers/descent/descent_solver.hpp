// Coordinate descent at one strength after another: on working sets for as long as the plan allows
// them, and on all columns otherwise.
#pragma once

#include "solvers/descent/coordinate_descent.hpp"
#include "solvers/descent/screening.hpp"

namespace fastfit {

class DescentSolver {
 public:
  // Keeps references. Any `moments` replace the task's rows.
  DescentSolver(const Task& task, const Coordinates& coordinates, Index most_working_columns,
                const std::optional<Moments>& moments, Vector start);

  bool uses_working_sets() const { return screening_ != nullptr; }

  // Unless it uses working sets.
  const Objective& objective() const { return whole_->objective(); }

  const Vector& point() const { return whole_ ? whole_->point() : screening_->point(); }

  // Of the loss, at that point.
  const Evaluation& evaluation() const {
    return whole_ ? whole_->evaluation() : screening_->evaluation();
  }

  // Calls report(its position, its result) from any thread, with the gradient of the loss alone.
  void solve(const std::vector<Strength>& strengths, const Certificate& certificate,
             const Options& options, const std::function<void(Index, Result)>& report);

 private:
  const Task& task_;
  const Coordinates& coordinates_;
  Index most_working_columns_;
  std::unique_ptr<CoordinateDescent> whole_;
  std::unique_ptr<Screening> screening_;
};

// Gives a result the gradient and the derivatives of the problem's own objective.
Result with_gradient(const Problem& problem, Result result);

// One fit from a start, as a Solver makes it. `problem` is the task in some coordinates.
Result descend(const Task& task, const Problem& problem, const Certificate& certificate,
               Index most_working_columns, Vector start, const Options& options);

}  // namespace fastfit
