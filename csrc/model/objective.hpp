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

// Over the rows that have weight.
struct Extremes {
  double worst_loss = 0;
  double least_curvature = 1;
};

// With `every` > 1, a method uses about one row in that many.
class Objective {
 public:
  virtual ~Objective() = default;

  virtual Index rows() const = 0;

  // Whether a sample costs less than the whole. If not, `every` is ignored.
  virtual bool can_sample() const { return true; }

  virtual Evaluation evaluate(std::span<const double> point, Index every) const = 0;

  // On a mini-batch. The result is an unbiased estimate of the whole.
  virtual Evaluation evaluate(std::span<const double> point, std::span<const Range> runs) const = 0;

  // The upper triangle.
  virtual Matrix hessian(std::span<const double> point, Index every) const = 0;

  // Only a cross-entropy is asked, to find separation.
  virtual Extremes extremes(std::span<const double> /*point*/) const { return {}; }

  // Estimated times in nanoseconds on one core, from the shape alone, so that choices repeat.
  virtual double pass_cost(Index every) const = 0;
  virtual double hessian_cost(Index every) const = 0;
};

}  // namespace fastfit
