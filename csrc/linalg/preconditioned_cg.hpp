// Conjugate gradients on A·x = b, for a positive semi-definite A and a b in its range.
#pragma once

#include <cmath>
#include <functional>
#include <utility>

#include "linalg/matrix.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {

struct CgLimits {
  double tolerance;  // On the residual's length in the preconditioner's norm, as a share of b's.
  Index most_steps;
  double outside = 0;  // The square of any part of b's length that was solved for elsewhere.
  // If set, it is asked before each step, with the steps so far and the digits that they gained.
  std::function<bool(Index, double)> goes_on = nullptr;
};

struct CgResult {
  Vector x;
  Index steps;
  bool converged;
};

// multiply(v) returns A·v, and precondition(r) about A⁻¹·r. Polak and Ribière's form of the
// recurrence allows that to be an iteration itself.
template <class Multiply, class Precondition>
CgResult preconditioned_cg(const Multiply& multiply, const Precondition& precondition,
                           Vector residual, const CgLimits& limits) {
  Vector x(residual.size());
  Vector direction = precondition(residual);
  double squares = dot(direction, residual);
  const double enough = square(limits.tolerance) * (squares + limits.outside);
  const double first_squares = squares;
  Index steps = 0;
  for (; squares > enough; ++steps) {
    if (steps == limits.most_steps ||
        (limits.goes_on && !limits.goes_on(steps, std::log10(first_squares / squares) / 2)))
      return {std::move(x), steps, false};
    check_interrupt();
    const Vector image = multiply(direction);
    const double curvature = dot(direction, image);
    if (!(curvature > 0)) break;  // Only rounding is left.
    const double length = squares / curvature;
    axpy(length, direction, x);
    axpy(-length, image, residual);
    Vector next = precondition(residual);
    squares = dot(next, residual);
    axpy(-dot(next, image) / curvature, direction, next);
    direction = std::move(next);
  }
  return {std::move(x), steps, true};
}

}  // namespace fastfit
