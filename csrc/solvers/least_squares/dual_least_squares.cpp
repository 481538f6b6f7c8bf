#include "solvers/least_squares/dual_least_squares.hpp"

#include <algorithm>
#include <cmath>

#include "design/products.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"
#include "moments/centred_table.hpp"
#include "moments/normal_factor.hpp"
#include "runtime/blas.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {

DualLeastSquares::DualLeastSquares(const Dataset& data, const ColumnSummary& summary, bool ridge)
    : data_(data), summary_(summary), multipliers_(data.x.cols()), roots_(data.rows(), 1.0) {
  data.root_weights({0, data.rows()}, roots_.data());
  const Vector noise = column_noise(data, summary, ridge);
  double longest = 0;
  for (Index j = 0; j < data.x.cols(); ++j) {
    const double length = std::sqrt(summary.squares[j]);
    if (length > noise[j]) multipliers_[j] = 1 / summary.scaling.scale[j];
    longest = std::max(longest, length * multipliers_[j]);
  }
  if (longest > 0) unit_ = std::ldexp(1.0, -std::ilogb(longest));
  scale_by(unit_, multipliers_);
  for (Index j = 0; j < data.x.cols(); ++j) noise_ = std::max(noise_, noise[j] * multipliers_[j]);
  form_kernel();
}

void DualLeastSquares::form_kernel() {
  constexpr Index kColumns = 256;  // Deep enough for dsyrk to reach its full rate.
  const Index rows = data_.rows();
  kernel_ = Matrix(rows, rows);
  Matrix block(padded(rows), kColumns);
  Panel panel(std::min(rows, kPanelRows), kColumns);
  for_each_block({0, data_.x.cols()}, kColumns, [&](Range cols) {
    for_each_block({0, rows}, kPanelRows, [&](Range part) {
      read_centred(data_, summary_, part, cols, panel, &block(part.begin, 0), block.rows());
    });
    for (Index j = 0; j < cols.size(); ++j) scale_by(multipliers_[cols.begin + j], block.column(j));
    const int size = blas_int(rows);
    const int depth = blas_int(cols.size());
    const int stride = blas_int(block.rows());
    const double one = 1;
    blas().dsyrk("U", "N", &size, &depth, &one, block.data(), &stride, &one, kernel_.data(), &size);
    check_interrupt();
  });
}

void DualLeastSquares::centre(Vector& weighted) const {
  if (data_.centre) axpy(-dot(roots_, weighted) / summary_.weight, roots_, weighted);
}

bool DualLeastSquares::factor(double alpha) {
  const Index rows = data_.rows();
  alpha_ = alpha * unit_ * unit_;
  double trace = 0;
  for (Index i = 0; i < rows; ++i) trace += kernel_(i, i);
  // Centring and zero weights make the kernel singular along directions in which no right-hand side
  // has a part. Filling those directions changes no solution.
  r_ = kernel_;
  Vector lengths(rows);
  for (Index j = 0; j < rows; ++j) {
    if (data_.centre) {
      axpy(trace / summary_.weight * roots_[j], std::span(roots_).first(j + 1), r_.column(j));
    }
    r_(j, j) += alpha_ + (roots_[j] == 0 ? trace : 0);
    lengths[j] = std::sqrt(r_(j, j));
  }
  if (!std::isfinite(alpha_) || !cholesky(r_)) return false;
  // Refinement in plain doubles leaves an error of about eps / smallest.
  const double smallest = smallest_singular_value(r_, lengths);
  contraction_ = 1e-14 / square(smallest);
  return smallest > 1e-4 && smallest_singular_value(r_, Vector(rows, noise_)) > 4;
}

Vector DualLeastSquares::solve(Index target) const {
  const Index rows = data_.rows();
  const Index cols = data_.x.cols();
  const Scaling& scaling = summary_.scaling;
  const Index y = data_.target(target);
  Vector w(padded(cols));  // On X's own columns, for the scaled target.
  Vector dual(rows);
  Vector fitted(rows);
  for (int pass = 0; std::pow(contraction_, pass) > 1e-16; ++pass) {
    if (pass > 0) fitted = multiply(data_.x, scaling.shift, w);
    Vector change(padded(rows));
    for (Index i = 0; i < rows; ++i) {
      const double value = (data_.targets[target][i] - scaling.shift[y]) * scaling.scale[y];
      if (roots_[i] > 0) change[i] = roots_[i] * (value - fitted[i]) - alpha_ * dual[i];
    }
    centre(change);
    solve_normal(r_, std::span(change).first(rows));
    centre(change);
    for (Index i = 0; i < rows; ++i) {
      dual[i] += change[i];
      change[i] *= roots_[i];
    }
    const Vector step = project(data_.x, scaling.shift, change);
    for (Index j = 0; j < cols; ++j) {
      if (multipliers_[j] > 0) w[j] += step[j] * unit_ * unit_;
    }
  }
  for (Index j = 0; j < cols; ++j) w[j] /= scaling.scale[j];
  return w;
}

Index DualLeastSquares::rank() const {
  return std::ranges::count_if(roots_, [](double root) { return root > 0; }) -
         (data_.centre ? 1 : 0);
}

Matrix DualLeastSquares::root() const {
  Matrix root = r_.transposed();
  for (Index j = 0; j < root.cols(); ++j) {
    Vector column(root.column(j).begin(), root.column(j).end());
    centre(column);  // Takes out what factor() filled in.
    for (Index i = 0; i < root.rows(); ++i) root(i, j) = roots_[i] > 0 ? column[i] / unit_ : 0;
  }
  return root;
}

}  // namespace fastfit
