#include "solvers/least_squares/level_equations.hpp"

#include <cmath>

#include "moments/normal_factor.hpp"

namespace fastfit {

void LevelEquations::set_alpha(double alpha) {
  alpha_ = alpha;
  noise_ = column_noise(shape_, summary_, alpha > 0);
  for (Index j = 0; j < shape_.features(); ++j)
    varies_[j] = static_cast<char>(std::sqrt(summary_.squares[j]) > noise_[j]);
  solver_.reset();
}

SchurSolver& LevelEquations::solver() {
  if (solver_) return *solver_;
  Vector ridges(shape_.features() + 1, shape_.centre ? 0 : INFINITY);
  for (Index j = 0; j < shape_.features(); ++j) ridges[j] = varies_[j] ? ridge(j) : INFINITY;
  solver_ = std::make_unique<SchurSolver>(gram(), ridges, kJitter);
  return *solver_;
}

Vector LevelEquations::descent(const Vector& residuals, const Vector& u) const {
  Vector g = column_products(residuals);
  for (Index j = 0; j < shape_.features(); ++j) g[j] = varies_[j] ? g[j] - ridge(j) * u[j] : 0;
  return g;
}

// Centred equations are the uncentred ones with a zero for the intercept.
Vector LevelEquations::solve(Vector g, double tolerance) {
  g.resize(shape_.features() + 1);
  solver().solve(g, tolerance);
  g.pop_back();
  g.resize(padded(shape_.features()));
  return g;
}

double LevelEquations::ridge_product(const Vector& u, const Vector& v) const {
  double total = 0;
  for (Index j = 0; alpha_ > 0 && j < shape_.features(); ++j)
    total += varies_[j] ? ridge(j) * u[j] * v[j] : 0;
  return total;
}

}  // namespace fastfit
