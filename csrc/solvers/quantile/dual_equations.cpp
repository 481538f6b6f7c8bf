#include "solvers/quantile/dual_equations.hpp"

#include <algorithm>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"

namespace fastfit {

DualEquations::DualEquations(const PinballProgram& program, const Vector& weights, Vector freedom)
    : program_(program), freedom_(std::move(freedom)) {
  const Index rows = program.data_rows();
  for (Index k = 0; k < std::ssize(program.penalised()); ++k)
    freedom_[program.penalised()[k]] = 1 / weights[rows + k];
  Matrix products = program.row_products(freedom_);
  for (Index i = 0; i < rows; ++i) products(i, i) += weights[i] > 0 ? 1 / weights[i] : 0;
  r_ = regularized_cholesky(products, 1e-15);
}

// The penalty's rows get just the change that keeps the dual point feasible, so that rounding goes
// to the residuals, and the dual stays a bound.
Vector DualEquations::solve(const Vector& dual, Vector& targets) const {
  const Index rows = program_.data_rows();
  const std::vector<Index>& penalised = program_.penalised();
  const Vector infeasibility = program_.project(dual);
  Vector step(program_.size());
  for (Index j = 0; j < program_.size(); ++j) step[j] = freedom_[j] * infeasibility[j];
  for (Index k = 0; k < std::ssize(penalised); ++k) step[penalised[k]] += targets[rows + k];

  axpy(-1, program_.multiply(step), targets);
  std::fill(targets.begin() + rows, targets.end(), 0.0);
  solve_normal(r_, std::span(targets).first(rows));
  const Vector products = program_.project(targets);
  for (Index j = 0; j < program_.size(); ++j) step[j] += freedom_[j] * products[j];
  for (Index k = 0; k < std::ssize(penalised); ++k)
    targets[rows + k] = -products[penalised[k]] - infeasibility[penalised[k]];
  return step;
}

}  // namespace fastfit
