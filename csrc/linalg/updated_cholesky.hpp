// A Cholesky factor that follows a matrix as rows and columns are added and removed.
#pragma once

#include <span>

#include "linalg/matrix.hpp"

namespace fastfit {

class UpdatedCholesky {
 public:
  Index size() const { return size_; }
  void clear() { size_ = 0; }

  // The triangle is its leading size() columns.
  const Matrix& r() const { return r_; }

  // `above` is R⁻ᵀ times the new column, and `pivot` its diagonal entry less ‖above‖².
  void append(std::span<const double> above, double pivot);

  void remove(Index position);

 private:
  Matrix r_;
  Index size_ = 0;
};

}  // namespace fastfit
