// The weighted mean loss as a function of a point: all that a solver knows of the data.
#pragma once

#include <span>

#include "linalg/matrix.hpp"

namespace fastfit {

struct Evaluation {
  double value = 0;
  Vector gradient;
  double derivative_rms = 0;  // Of the rows' own loss derivatives: the gradient's natural scale.
};

// With `every` > 1, a method uses about one row in that many.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual Index rows() const = 0;

  virtual Evaluation evaluate(std::span<const double> point, Index every) const = 0;

  // On a mini-batch. The result is an unbiased estimate of the whole.
  virtual Evaluation evaluate(std::span<const double> point, std::span<const Range> runs) const = 0;

  // The upper triangle.
  virtual Matrix hessian(std::span<const double> point, Index every) const = 0;

  // Estimated times in nanoseconds on one core, from the shape alone, so that choices repeat.
  virtual double pass_cost(Index every) const = 0;
  virtual double hessian_cost(Index every) const = 0;
};

}  // namespace fastfit
