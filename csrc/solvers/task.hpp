// What a fit minimises, apart from the coordinates that a solver does it in.
#pragma once

#include <memory>
#include <utility>

#include "model/source.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

struct Task {
  const Source& source;
  const Loss& loss;
  const ElasticNet& net;
  Strength strength;
  double z_scale;
};

// A task as a Problem in some coordinates, with the parts that the problem refers to.
struct OwnedProblem {
  OwnedProblem(const Task& task, Coordinates in)
      : coordinates(std::move(in)),
        penalty(task.net, task.strength, coordinates),
        objective(task.source.objective(coordinates, task.loss)),
        problem{*objective, penalty, coordinates, task.loss.traits, task.z_scale} {}

  const Coordinates coordinates;
  const Penalty penalty;
  const std::unique_ptr<Objective> objective;
  const Problem problem;
};

struct Fit {
  LinearModel model;
  Result result;
  bool separated = false;
  double scale = 0;  // Of a joint Huber fit.
};

}  // namespace fastfit
