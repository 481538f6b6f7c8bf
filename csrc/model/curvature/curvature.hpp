// A symmetric, positive semi-definite matrix H, such as a Hessian, however it is stored.
#pragma once

#include <span>

#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"

namespace fastfit {

// Something near enough to H to find good directions with.
class Preconditioner {
 public:
  virtual ~Preconditioner() = default;

  // v ← H⁻¹·v. A singular H is made just definite, so the result is always a direction of descent.
  virtual void solve(std::span<double> v) const = 0;
};

class Curvature : public Preconditioner {
 public:
  // H·v
  virtual Vector multiply(std::span<const double> v) const = 0;
};

// Held as its Cholesky factor R.
class DenseCurvature final : public Curvature {
 public:
  explicit DenseCurvature(const Matrix& upper, double jitter = 1e-13)
      : r_(regularized_cholesky(upper, jitter)) {}

  Vector multiply(std::span<const double> v) const override {
    Vector image(v.size());
    for (Index j = 0; j < r_.cols(); ++j) axpy(v[j], r_.column(j).first(j + 1), image);
    Vector product(v.size());
    for (Index j = 0; j < r_.cols(); ++j) product[j] = dot(r_.column(j).first(j + 1), image);
    return product;
  }
  void solve(std::span<double> v) const override { solve_normal(r_, v); }

 private:
  Matrix r_;
};

}  // namespace fastfit
