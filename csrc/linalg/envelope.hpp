// A symmetric matrix whose column j is zero above row first[j]. Its Cholesky factor is so too.
#pragma once

#include <span>
#include <vector>

#include "linalg/matrix.hpp"

namespace fastfit {

// Holds the upper triangle, and starts as zeros.
class Envelope {
 public:
  Envelope() = default;
  explicit Envelope(std::vector<Index> first);

  // An entry of column j is at column(j)[i], for i from first[j] to j.
  double* column(Index j) { return values_.data() + origins_[j]; }
  const double* column(Index j) const { return values_.data() + origins_[j]; }

  // Overwrites A with R, where A = RᵀR. Returns false where A is not positive definite.
  bool factor();

  // v ← (RᵀR)⁻¹·v
  void solve(std::span<double> v) const;

 private:
  std::vector<Index> first_;
  std::vector<Index> origins_;
  Vector values_;
};

}  // namespace fastfit
