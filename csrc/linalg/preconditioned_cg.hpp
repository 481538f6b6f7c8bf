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
  // Nash's test: it also stops once a step lowers the quadratic by this share of the steps' mean.
  double least_gain = 0;
};

struct CgOutcome {
  Index steps = 0;
  bool converged = true;
};

// The system holds the vectors. With `squares` for the residual's product with its preconditioned
// self, it has:
//   start(), which sets x to zero and the direction to the preconditioned b, and returns squares;
//   multiply(), which returns the direction's curvature dᵀAd;
//   advance(length, curvature, squares), which steps, turns the direction and returns new squares.
template <class System>
CgOutcome conjugate_gradients(System& system, const CgLimits& limits) {
  double squares = system.start();
  const double enough = square(limits.tolerance) * (squares + limits.outside);
  const double first_squares = squares;
  double total_gain = 0;
  CgOutcome outcome;
  while (squares > enough) {
    if (outcome.steps == limits.most_steps ||
        (limits.goes_on &&
         !limits.goes_on(outcome.steps, std::log10(first_squares / squares) / 2))) {
      outcome.converged = false;
      break;
    }
    check_interrupt();
    const double curvature = system.multiply();
    if (!(curvature > 0)) break;  // Only rounding is left.
    const double length = squares / curvature;
    const double gain = length * squares;
    squares = system.advance(length, curvature, squares);
    ++outcome.steps;
    total_gain += gain;
    if (gain * static_cast<double>(outcome.steps) < limits.least_gain * total_gain) break;
  }
  return outcome;
}

// A system of plain vectors. Polak and Ribière's form of the recurrence allows the preconditioner
// to be an iteration itself.
template <class Multiply, class Precondition>
struct VectorSystem {
  const Multiply& times_a;
  const Precondition& precondition;
  Vector residual;
  Vector x = Vector(residual.size());
  Vector direction = {};
  Vector image = {};

  double start() {
    direction = precondition(residual);
    return dot(direction, residual);
  }

  double multiply() {
    image = times_a(direction);
    return dot(direction, image);
  }

  double advance(double length, double curvature, double /*squares*/) {
    axpy(length, direction, x);
    axpy(-length, image, residual);
    Vector next = precondition(residual);
    const double squares = dot(next, residual);
    axpy(-dot(next, image) / curvature, direction, next);
    direction = std::move(next);
    return squares;
  }
};

struct CgResult : CgOutcome {
  Vector x;
};

// multiply(v) returns A·v, and precondition(r) about A⁻¹·r.
template <class Multiply, class Precondition>
CgResult preconditioned_cg(const Multiply& multiply, const Precondition& precondition, Vector b,
                           const CgLimits& limits) {
  VectorSystem<Multiply, Precondition> system{multiply, precondition, std::move(b)};
  const CgOutcome outcome = conjugate_gradients(system, limits);
  return {outcome, std::move(system.x)};
}

}  // namespace fastfit
