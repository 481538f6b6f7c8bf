#include "solvers/least_squares/factor_iterations.hpp"

#include <cmath>
#include <utility>

#include "linalg/preconditioned_cg.hpp"

namespace fastfit {
namespace {

FactorBlocks blocks_of(const LevelEquations& equations, const Design& x, const Vector& weights) {
  Scaling scaling = equations.summary().scaling;
  Vector ridge(x.cols());
  for (Index j = 0; j < x.cols(); ++j) {
    if (!equations.varies()[j]) scaling.scale[j] = 0;
    ridge[j] = equations.ridge(j);
  }
  return {x, scaling, equations.summary().offset, weights, ridge};
}

}  // namespace

FactorIterations::FactorIterations(const LevelEquations& equations, const Design& x,
                                   const Vector& weights, double most_steps)
    : equations_(equations), blocks_(blocks_of(equations, x, weights)), steps_left_(most_steps) {}

bool FactorIterations::suit(const LevelEquations& equations) {
  constexpr double kLeastRidge = 1e-7;  // As a share of a column's squares.
  for (const FactorColumns& factor : equations.shape().factors) {
    for (Index j = factor.columns.begin; j < factor.columns.end; ++j) {
      if (!(equations.ridge(j) > kLeastRidge * equations.summary().squares[j])) return false;
    }
  }
  return true;
}

std::optional<Vector> FactorIterations::solve(const Vector& g, double tolerance) {
  const Index cols = equations_.shape().features();
  const auto multiply = [&](const Vector& u) {
    Vector product = equations_.descent(equations_.image(u), Vector(u.size()));
    for (Index j = 0; j < cols; ++j) {
      const double jitter = LevelEquations::kJitter * equations_.summary().squares[j];
      if (equations_.varies()[j]) product[j] += (equations_.ridge(j) + jitter) * u[j];
    }
    return product;
  };
  const auto precondition = [&](Vector r) {
    r.resize(cols + 1);
    blocks_.solve(r);
    r.pop_back();
    r.resize(padded(cols));
    return r;
  };
  // Unrelated factors gain a digit in three steps. At six, elimination is as quick.
  const auto goes_on = [&](Index steps, double digits) {
    return --steps_left_ > 0 && (steps < 12 || steps < 6 * digits);
  };
  CgResult found = preconditioned_cg(multiply, precondition, g,
                                     {tolerance, static_cast<Index>(steps_left_) + 1, 0, goes_on});
  if (!found.converged) return std::nullopt;
  return std::move(found.x);
}

}  // namespace fastfit
