// What a fit minimises, apart from the coordinates that a solver does it in.
#pragma once

#include <memory>
#include <utility>

#include "model/sources/source.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

struct Task {
  const Source& source;
  const Family& family;
  LossTraits loss;  // The family's, with the curvature that is typical of this data.
  const PenaltyForm& penalty;
  Strength strength;
  double z_scale;

  Task at(Strength other) const { return {source, family, loss, penalty, other, z_scale}; }
  Task with(const Family& other) const { return {source, other, loss, penalty, strength, z_scale}; }
};

// A task as a Problem in some coordinates, with the parts that the problem refers to.
struct OwnedProblem {
  OwnedProblem(const Task& task, Coordinates in)
      : coordinates(std::move(in)),
        penalty(task.penalty.at(task.strength, coordinates)),
        objective(task.source.objective(coordinates, task.family)),
        problem{*objective, *penalty, coordinates, task.loss, task.z_scale} {}

  const Coordinates coordinates;
  const std::unique_ptr<Penalty> penalty;
  const std::unique_ptr<Objective> objective;
  const Problem problem;
};

struct Fit {
  LinearModel model;
  Result result;
  double scale = 0;  // Of a joint Huber fit.
};

// Takes the fit at a position of a path, from any thread.
using ReportFit = std::function<void(Index, Fit)>;

}  // namespace fastfit
