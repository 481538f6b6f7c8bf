#include "solvers/descent/descent_solver.hpp"

#include <utility>

#include "model/objectives/quadratic_objective.hpp"

namespace fastfit {

DescentSolver::DescentSolver(const Task& task, const Coordinates& coordinates,
                             Index most_working_columns, const std::optional<Moments>& moments,
                             Vector start)
    : task_(task), coordinates_(coordinates), most_working_columns_(most_working_columns) {
  const Dataset* rows = task.source.rows();
  if (moments || rows == nullptr) {
    auto objective = moments ? std::make_unique<QuadraticObjective>(*moments, coordinates)
                             : task.source.objective(coordinates, task.family);
    whole_ = std::make_unique<CoordinateDescent>(std::move(objective), coordinates, task,
                                                 std::move(start));
  } else if (most_working_columns == 0) {
    whole_ = std::make_unique<CoordinateDescent>(*rows, coordinates, task, std::move(start));
  } else {
    screening_ = std::make_unique<Screening>(task, coordinates, std::move(start));
  }
}

void DescentSolver::solve(const std::vector<Strength>& strengths, const Certificate& certificate,
                          const Options& options,
                          const std::function<void(Index, Result)>& report) {
  Index k = 0;
  if (screening_) {
    k = screening_->solve(strengths, certificate, options, most_working_columns_, report);
    if (k == std::ssize(strengths)) return;
    whole_ = std::make_unique<CoordinateDescent>(task_.source.required_rows(), coordinates_, task_,
                                                 screening_->point());
    screening_.reset();
  }
  for (; k < std::ssize(strengths); ++k)
    report(k, whole_->solve(*task_.penalty.at(strengths[k], coordinates_), certificate, options));
}

Result with_gradient(const Problem& problem, Result result) {
  Point point = problem.at(result.x);
  result.gradient = std::move(point.gradient);
  result.derivative_rms = point.derivative_rms;
  return result;
}

Result descend(const Task& task, const Problem& problem, const Certificate& certificate,
               Index most_working_columns, Vector start, const Options& options) {
  Result found;
  DescentSolver(task, problem.coordinates, most_working_columns, std::nullopt, std::move(start))
      .solve({task.strength}, certificate, options,
             [&](Index, Result result) { found = std::move(result); });
  return with_gradient(problem, std::move(found));
}

}  // namespace fastfit
