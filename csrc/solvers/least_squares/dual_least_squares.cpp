#include "solvers/least_squares/dual_least_squares.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "design/passes/products.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/inverse_diagonal.hpp"
#include "linalg/null_space.hpp"
#include "linalg/triangular.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

// A pivot of the kernel up to this share of its row's square may be rounding. X itself decides.
constexpr double kDoubtfulPivot = 1e-11;

// The bound on a solution's error is about a hundred times the error, so one that meets this is
// within a few roundings. A small problem is refined all the same, as that costs little.
constexpr double kErrorBound = 1e-13;
constexpr Index kSmallProblem = 1'000'000;

}  // namespace

void DualLeastSquares::centre(std::span<double> weighted) const {
  if (data_.centre) axpy(-dot(kernel_.roots, weighted) / summary_.weight, kernel_.roots, weighted);
}

void DualLeastSquares::keep_in_range(std::span<double> weighted) const {
  centre(weighted);
  dependencies_.remove_from(weighted);
}

// Centring, zero weights and dependent rows make the kernel singular along directions that do not
// move w, and that are taken out of each right-hand side. Filling them changes no solution.
Matrix DualLeastSquares::filled_kernel(double alpha) const {
  const Vector& roots = kernel_.roots;
  Matrix filled = kernel_.products;
  for (Index j = 0; j < data_.rows(); ++j) {
    if (data_.centre) {
      axpy(kernel_.trace / summary_.weight * roots[j], std::span(roots).first(j + 1),
           filled.column(j));
    }
    filled(j, j) += alpha + (roots[j] == 0 ? kernel_.trace : 0);
  }
  dependencies_.fill(filled);
  return filled;
}

bool DualLeastSquares::try_factor(double alpha, double least) {
  const Index rows = data_.rows();
  alpha_ = alpha * kernel_.unit * kernel_.unit;
  r_ = Matrix();  // Before its successor takes as much memory.
  r_ = filled_kernel(alpha_);
  Vector lengths(rows);
  for (Index j = 0; j < rows; ++j) lengths[j] = std::sqrt(r_(j, j));
  if (!std::isfinite(alpha_) || !cholesky(r_)) return false;
  const double smallest = smallest_singular_value(r_, lengths);
  contraction_ = 1e-14 / square(smallest);
  double noise = 0;
  for (Index j = 0; j < data_.x.cols(); ++j)
    noise = std::max(noise, kernel_.noise[j] * kernel_.multipliers[j]);
  return smallest > least && smallest_singular_value(r_, Vector(rows, noise)) > 4;
}

bool DualLeastSquares::factor(double alpha, double least) {
  if (try_factor(alpha, least)) return true;
  if (std::exchange(searched_, true) || kernel_.trace == 0) return false;
  find_dependencies();
  return has_dependent_rows() && try_factor(alpha, least);
}

// The kernel has lost half the digits, and cannot tell dependent rows from nearly dependent ones.
void DualLeastSquares::find_dependencies() {
  r_ = Matrix();
  dependencies_ = RowDependencies(null_space(filled_kernel(0), kDoubtfulPivot));
  if (!has_dependent_rows() || dependencies_hold()) return;
  if (try_factor(0, 1e-4)) {
    refine_dependencies();
    if (dependencies_hold()) return;
  }
  dependencies_ = {};
}

// Of the centred, weighted columns in X's own units, with some combinations of the rows.
Matrix DualLeastSquares::column_products(const Matrix& combinations, Range which) const {
  Matrix d(padded(data_.rows()), which.size());
  for (Index k = 0; k < d.cols(); ++k) {
    std::ranges::copy(combinations.column(which.begin + k), &d(0, k));
    centre(d.column(k));
    for (Index i = 0; i < data_.rows(); ++i) d(i, k) *= kernel_.roots[i];
  }
  return project(data_.x, summary_.scaling.shift, d);
}

// Whether they vanish in every column, to within its own rounding. A mixture does only if all do,
// and a second one guards against a share that happens to be small.
bool DualLeastSquares::dependencies_hold() const {
  const Matrix mixed = dependencies_.mixtures(std::min<Index>(dependencies_.count(), 2));
  const Matrix g = column_products(mixed, {0, mixed.cols()});
  for (Index k = 0; k < g.cols(); ++k) {
    for (Index j = 0; j < data_.x.cols(); ++j) {
      const double length = std::abs(g(j, k)) * summary_.scaling.scale[j];
      if (kernel_.multipliers[j] > 0 && !(length <= kernel_.noise[j])) return false;
    }
  }
  return true;
}

// After try_factor(0). Takes out of each the part that A sees, by products with X itself.
void DualLeastSquares::refine_dependencies() {
  constexpr Index kTogether = 4;  // Each takes a vector as long as a row.
  const Index rows = data_.rows();
  Matrix refined = dependencies_.combinations();
  for_each_block({0, refined.cols()}, kTogether, [&](Range which) {
    Matrix w = column_products(refined, which);
    for (Index k = 0; k < w.cols(); ++k) {
      for (Index j = 0; j < data_.x.cols(); ++j)
        w(j, k) = kernel_.multipliers[j] > 0 ? w(j, k) * kernel_.unit * kernel_.unit : 0;
    }
    Matrix z = multiply(data_.x, summary_.scaling.shift, w);
    for (Index k = 0; k < w.cols(); ++k) {
      const auto seen = z.column(k).first(rows);
      for (Index i = 0; i < rows; ++i)
        seen[i] = kernel_.roots[i] > 0 ? kernel_.roots[i] * seen[i] : 0;
      keep_in_range(seen);
      solve_normal(r_, seen);
      const auto own = refined.column(which.begin + k);
      axpy(-1, seen, own);
      centre(own);
    }
    check_interrupt();
  });
  dependencies_ = RowDependencies(std::move(refined));
}

// Of the scaled target, padded, and not yet centred.
Vector DualLeastSquares::weighted_residuals(Index target, const Vector& fitted) const {
  const Scaling& scaling = summary_.scaling;
  const Index y = data_.target(target);
  Vector residuals(padded(data_.rows()));
  for (Index i = 0; i < data_.rows(); ++i) {
    const double value = (data_.targets[target][i] - scaling.shift[y]) * scaling.scale[y];
    if (kernel_.roots[i] > 0) residuals[i] = kernel_.roots[i] * (value - fitted[i]);
  }
  return residuals;
}

Vector DualLeastSquares::centred_target(Index target) const {
  Vector y = weighted_residuals(target, Vector(data_.rows()));
  centre(y);
  return y;
}

Vector DualLeastSquares::solve(Index target) const {
  const Index rows = data_.rows();
  const Index cols = data_.x.cols();
  const Scaling& scaling = summary_.scaling;
  Vector w(padded(cols));  // On X's own columns, for the scaled target.
  Vector dual(rows);
  Vector fitted(rows);
  const double enough = rows * cols <= kSmallProblem ? 1e-16 : kErrorBound;
  for (int pass = 0; std::pow(contraction_, pass) > enough; ++pass) {
    if (pass > 0) fitted = multiply(data_.x, scaling.shift, w);
    Vector change = weighted_residuals(target, fitted);
    axpy(-alpha_, dual, change);
    keep_in_range(change);
    solve_normal(r_, std::span(change).first(rows));
    keep_in_range(change);
    for (Index i = 0; i < rows; ++i) {
      dual[i] += change[i];
      change[i] *= kernel_.roots[i];
    }
    const Vector step = project(data_.x, scaling.shift, change);
    for (Index j = 0; j < cols; ++j) {
      if (kernel_.multipliers[j] > 0) w[j] += step[j] * kernel_.unit * kernel_.unit;
    }
  }
  for (Index j = 0; j < cols; ++j) w[j] /= scaling.scale[j];
  return w;
}

// With G = (AAᵀ + alpha)⁻¹ on centred vectors, the residuals are alpha·G·y, and 1 − leverage is
// alpha times G's diagonal.
Matrix DualLeastSquares::held_out_residuals() const {
  const Index rows = data_.rows();
  Vector diagonal = inverse_diagonal(r_);
  for (Index i = 0; data_.centre && i < rows; ++i) {
    const double filled = square(kernel_.roots[i]) / summary_.weight / (kernel_.trace + alpha_);
    diagonal[i] -= filled;
    // A row with most of the weight.
    if (diagonal[i] < 1e-3 * filled) diagonal[i] = std::numeric_limits<double>::quiet_NaN();
  }
  Matrix residuals(rows, data_.target_count());
  for_each_chunk(partition_by_cost(residuals.cols(), rows * rows), [&](Range targets) {
    for (Index t = targets.begin; t < targets.end; ++t) {
      Vector dual = centred_target(t);
      solve_normal(r_, std::span(dual).first(rows));
      centre(dual);
      for (Index i = 0; i < rows; ++i) residuals(i, t) = dual[i] / diagonal[i];
    }
  });
  return residuals;
}

Index DualLeastSquares::rank() const {
  return std::ranges::count_if(kernel_.roots, [](double root) { return root > 0; }) -
         (data_.centre ? 1 : 0) - dependencies_.count();
}

Matrix DualLeastSquares::root() const {
  Matrix root = r_.transposed();
  for_each_chunk(partition_by_cost(root.cols(), root.rows() * (1 + 4 * dependencies_.count())),
                 [&](Range chunk) {
                   for (Index j = chunk.begin; j < chunk.end; ++j) {
                     std::ranges::fill(root.column(j).first(j), 0.0);
                     keep_in_range(root.column(j));  // Takes out what was filled in.
                     for (Index i = 0; i < root.rows(); ++i)
                       root(i, j) = kernel_.roots[i] > 0 ? root(i, j) / kernel_.unit : 0;
                   }
                 });
  return root;
}

}  // namespace fastfit
