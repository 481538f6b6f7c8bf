// The elastic net, Σ l1·|x| + ½·l2·x², with optional limits x ≥ 0.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "model/coordinates.hpp"

namespace fastfit {

// On the coefficients in X's own units.
struct ElasticNet {
  double l1 = 0;
  double l2 = 0;
  Vector factors;  // One for each feature; both terms are multiplied by it.
  bool positive = false;
  bool standardize = false;  // Asks for the columns' standard deviations as scales.
  Vector scales = {};        // If there are any, the penalty is on scale·coefficient.
};

struct Strength {
  double l1;
  double l2;
};

// The same on a point's variables.
struct Penalty {
  Vector l1;
  Vector l2;
  std::vector<char> positive;

  double alpha;        // l1 + l2, as they were given.
  Vector alpha_units;  // For each feature, a gradient of alpha in the variable's units.
  bool has_ridge;
  bool has_kinks;

  // With another strength than the net's own.
  Penalty(const ElasticNet& net, Strength strength, const Coordinates& coordinates);
  Penalty(const ElasticNet& net, const Coordinates& coordinates)
      : Penalty(net, {net.l1, net.l2}, coordinates) {}

  bool has_kink(Index j) const { return l1[j] > 0 || positive[j]; }

  double l1_value(std::span<const double> x) const;

  // The minimiser of ½(x − value)² + step·l1·|x| within the limit.
  double prox(Index j, double value, double step) const {
    const double threshold = step * l1[j];
    return value > threshold || positive[j] ? std::max(value - threshold, 0.0)
                                            : std::min(value + threshold, 0.0);
  }

  // The subgradient nearest zero, given the gradient of all the smooth terms: zero at the optimum.
  double violation(Index j, double x, double gradient) const {
    return x == 0 ? -prox(j, -gradient, 1) : gradient + std::copysign(l1[j], x);
  }
};

}  // namespace fastfit
