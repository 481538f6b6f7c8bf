#include "linalg/triangular.hpp"

#include <cmath>
#include <limits>

namespace fastfit {

void solve_upper(const Matrix& r, std::span<double> x) {
  for (Index j = std::ssize(x) - 1; j >= 0; --j) {
    x[j] /= r(j, j);
    axpy(-x[j], r.column(j).first(j), x);
  }
}

void solve_upper_transposed(const Matrix& r, std::span<double> x) {
  for (Index j = 0; j < std::ssize(x); ++j) x[j] = (x[j] - dot(r.column(j).first(j), x)) / r(j, j);
}

void solve_normal(const Matrix& r, std::span<double> x) {
  solve_upper_transposed(r, x);
  solve_upper(r, x);
}

double smallest_singular_value(const Matrix& r, std::span<const double> units) {
  const Index size = std::ssize(units);
  if (size == 0) return std::numeric_limits<double>::infinity();
  Vector x = irregular_vector(size);
  double growth = norm(x);
  for (int step = 0; step < 3; ++step) {
    for (Index j = 0; j < size; ++j) x[j] *= units[j] / growth;
    solve_normal(r, x);
    for (Index j = 0; j < size; ++j) x[j] *= units[j];
    growth = norm(x);
  }
  return std::isnan(growth) ? 0 : 1 / std::sqrt(growth);
}

}  // namespace fastfit
