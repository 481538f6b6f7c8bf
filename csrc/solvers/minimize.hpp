// Sets up a problem from data, a loss and a penalty, and hands it to a solver.
#pragma once

#include <optional>

#include "solvers/task.hpp"

namespace fastfit {

// `fastest` is for smooth problems, `cd` is fit_path()'s, and `none` only evaluates the start.
enum class Method : std::uint8_t {
  none,
  fastest,
  gd,
  sgd,
  newton,
  lbfgs,
  cd,
  prox,
  subgradient,
  interior
};

struct Request {
  Method method = Method::fastest;
  Options options;
  std::optional<LinearModel> start;
  std::function<bool(const Fit&)> callback;
};

// The request's options, with its callback on points of these coordinates. Keeps references.
Options options_in(const Coordinates& coordinates, const Request& request);

// The dataset's targets are y and any offset. The caller has checked that the method suits the loss
// and the penalty. Both throw NonFinite.
Fit minimize(const Source& source, const Loss& loss, ElasticNet net, const Request& request);

// See joint_huber.hpp. `scale` is a starting value, or zero.
Fit minimize_joint_huber(const Source& source, double epsilon, double alpha, double scale,
                         const Request& request);

}  // namespace fastfit
