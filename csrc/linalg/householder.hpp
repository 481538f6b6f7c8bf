// The reflection that folds a column into its head.
#pragma once

#include <cmath>
#include <span>

#include "linalg/matrix.hpp"

namespace fastfit {

// Replaces head by ±‖[head; tail]‖ and tail by the reflector's vector, and returns its tau (see
// Kernels::reflect). Columns are scaled near one, so a tail whose square would underflow is
// rounding noise: it gets tau = 0, the identity.
inline double make_reflector(double& head, std::span<double> tail) {
  const double squares = dot(tail, tail);
  if (squares < 1e-280) return 0;
  const double folded = -std::copysign(std::sqrt(head * head + squares), head);
  const double tau = (folded - head) / folded;
  scale_by(1 / (head - folded), tail);
  head = folded;
  return tau;
}

}  // namespace fastfit
