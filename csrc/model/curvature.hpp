// A symmetric, positive semi-definite matrix H, such as a Hessian, however it is stored.
#pragma once

#include <span>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"

namespace fastfit {

class Curvature {
 public:
  virtual ~Curvature() = default;

  // H·v
  virtual Vector multiply(std::span<const double> v) const = 0;

  // v ← H⁻¹·v. A singular H is made just definite, so the result is always a direction of descent.
  virtual void solve(std::span<double> v) const = 0;
};

// A multiple of the identity.
class ScalarCurvature final : public Curvature {
 public:
  explicit ScalarCurvature(double value) : value_(value) {}

  Vector multiply(std::span<const double> v) const override {
    Vector product(v.begin(), v.end());
    scale_by(value_, product);
    return product;
  }
  void solve(std::span<double> v) const override { scale_by(1 / value_, v); }

 private:
  double value_;
};

// Holds the upper triangle, and from the first solve() its Cholesky factor too.
class DenseCurvature final : public Curvature {
 public:
  explicit DenseCurvature(Matrix upper) : upper_(std::move(upper)) {}

  Vector multiply(std::span<const double> v) const override { return symmetric_product(upper_, v); }
  void solve(std::span<double> v) const override {
    if (factor_.cols() == 0) factor_ = regularized_cholesky(upper_, 1e-13);
    solve_normal(factor_, v);
  }

 private:
  Matrix upper_;
  mutable Matrix factor_;
};

}  // namespace fastfit
