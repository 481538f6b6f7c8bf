// The quadratic model of a loss that coordinate descent works on.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

class DescentModel {
 public:
  virtual ~DescentModel() = default;

  // Minimises the model at `from` plus the penalty, until no violation exceeds `accuracy` or
  // `rounds` sweeps are made. `renew` asks for the curvature at `from`, in place of an earlier
  // point's.
  virtual Vector minimize(const Penalty& penalty, const Point& from, bool renew, double accuracy,
                          Index rounds) = 0;

  // Tells of a step, and of the change that it made in the loss's gradient.
  virtual void learn(const Vector& /*step*/, const Vector& /*change*/) {}

  // What renewing costs, in passes.
  virtual double renewal_passes() const { return 0; }

  // Whether it can finish at rounding level for little more than any other accuracy.
  virtual bool is_direct() const { return false; }
};

}  // namespace fastfit
