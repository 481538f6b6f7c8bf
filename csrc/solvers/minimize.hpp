// Sets up a problem from data, a loss and a penalty, and hands it to a solver.
#pragma once

#include <optional>

#include "model/source.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

// `fastest` is for smooth problems, and `none` only evaluates the start.
enum class Method : std::uint8_t {
  none,
  fastest,
  gd,
  sgd,
  newton,
  lbfgs,
  prox,
  subgradient,
  interior
};

struct Fit {
  LinearModel model;
  Result result;
  bool separated = false;
  double scale = 0;  // Of a joint Huber fit.
};

struct Request {
  Method method = Method::fastest;
  Options options;
  std::optional<LinearModel> start;
  std::function<bool(const Fit&)> callback;
};

// The dataset's targets are y and any offset. The caller has checked that the method suits the loss
// and the penalty. Both throw NonFinite.
Fit minimize(const Source& source, const Loss& loss, ElasticNet net, const Request& request);

// See joint_huber.hpp. `scale` is a starting value, or zero.
Fit minimize_joint_huber(const Source& source, double epsilon, double alpha, double scale,
                         const Request& request);

}  // namespace fastfit
