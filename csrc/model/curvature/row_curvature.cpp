#include "model/curvature/row_curvature.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "design/passes/products.hpp"
#include "moments/row_products.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Of the Hessian's trace. The identity subtracts terms over the ridge, and then keeps five digits.
constexpr double kLeastRidge = 1e-11;

// The ridges' ratios decide which of the many equal fits a step heads for, so all rise together.
// Only a few, of columns in wild units, are raised alone.
void raise_ridge(Vector& ridge, double least, Index few) {
  Vector positive;
  std::ranges::copy_if(ridge, std::back_inserter(positive),
                       [](double entry) { return entry > 1e-200; });
  if (std::ssize(positive) > few) {
    std::ranges::nth_element(positive, positive.begin() + few);
    scale_by(std::max(least / positive[few], 1.0), ridge);
  }
  for (double& entry : ridge) entry = std::max(entry, least / 100);
}

}  // namespace

bool suits_row_curvature(const Shape& shape, Index outputs) {
  constexpr Index kMostEquations = 3000;
  // Their own Hessian costs next to nothing, and needs no least ridge.
  constexpr Index kFewColumns = 100;
  const Index numbers = shape.features() - shape.levels();
  return numbers > std::max(2 * shape.rows(), kFewColumns) &&
         shape.rows() * outputs <= kMostEquations;
}

// A few columns that spread far wider than the rest may owe it to a placeholder. Their curvature
// then falls under the least ridge of the rows' equations, whose steps would crawl.
bool solves_by_rows(const Shape& shape, const Coordinates& coordinates) {
  constexpr double kWildRatio = 1e5;
  if (!suits_row_curvature(shape, coordinates.outputs())) return false;
  double widest = 0;
  for (Index j = 0; j < coordinates.features(); ++j)
    widest = std::max(widest, coordinates.standard_deviation(j));
  Index near_widest = 0;
  for (Index j = 0; j < coordinates.features(); ++j)
    near_widest += kWildRatio * coordinates.standard_deviation(j) > widest;
  return near_widest > shape.rows();
}

// With several outputs, B's column a is √(share·p_a)·(e_a − p).
RowCurvature::RowCurvature(const Dataset& data, const Coordinates& coordinates,
                           const Matrix& curvatures, const Vector& shares,
                           std::span<const double> ridge)
    : data_(data),
      coordinates_(coordinates),
      roots_(data.rows(), coordinates.outputs()),
      probabilities_(data.rows(), coordinates.outputs()),
      ridge_(ridge.begin(), ridge.begin() + coordinates.stride()) {
  const Index rows = data.rows();
  const Index outputs = coordinates.outputs();
  double mean_curvature = 0;
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < rows; ++i) {
      const double curvature = shares[i] > 0 ? curvatures(i, k) : 0;
      roots_(i, k) = std::sqrt(shares[i] * curvature);
      if (outputs > 1) probabilities_(i, k) = curvature;
      mean_curvature += shares[i] * curvature * (1 - probabilities_(i, k));
    }
  }
  const double least =
      kLeastRidge * coordinates.stride() * (mean_curvature > 1e-100 ? mean_curvature : 1);
  raise_ridge(ridge_, least, rows / 4);

  // A far row can hold far more of the trace than its share.
  Matrix kernel = row_kernel(shares);
  double trace = 0;
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < rows; ++i)
      trace += kernel(i, i) * square(roots_(i, k)) * (1 - probabilities_(i, k));
  }
  if (const double excess = trace * kLeastRidge / 100; excess > 1) {
    scale_by(excess, ridge_);
    scale_by(1 / excess, kernel.values());
  }
  const Matrix& p = probabilities_;
  Matrix equations(rows * outputs, rows * outputs);
  for_each_chunk(partition_by_cost(rows, 2 * rows * outputs * outputs), [&](Range chunk) {
    for (Index j = chunk.begin; j < chunk.end; ++j) {
      for (Index i = 0; i <= j; ++i) {
        double overlap = 0;
        for (Index k = 0; k < outputs; ++k) overlap += p(i, k) * p(j, k);
        for (Index b = 0; b < outputs; ++b) {
          for (Index a = 0; a < outputs; ++a) {
            const double product = (a == b) - p(j, a) - p(i, b) + overlap;
            equations(i * outputs + a, j * outputs + b) =
                (i == j && a == b) + kernel(i, j) * roots_(i, a) * roots_(j, b) * product;
          }
        }
      }
    }
  });
  r_ = regularized_cholesky(equations, 1e-16);
}

// A·ridge⁻¹·Aᵀ, in the rows that have weight.
Matrix RowCurvature::row_kernel(const Vector& shares) const {
  Vector multipliers(coordinates_.features());
  for (Index j = 0; j < coordinates_.features(); ++j)
    multipliers[j] = coordinates_.scaled_coefficient(j) / std::sqrt(ridge_[j]);
  const double ones = coordinates_.has_intercept() ? 1 / ridge_.back() : 0;
  return unweighted_row_products(data_, coordinates_.summary(), multipliers, ones, shares);
}

Vector RowCurvature::to_rows(std::span<const double> v) const {
  const Index outputs = coordinates_.outputs();
  const LinearModel model = coordinates_.to_shifted(v);
  Vector t(data_.rows() * outputs);
  Vector means(data_.rows());
  for (Index k = 0; k < outputs; ++k) {
    const Vector z = fastfit::multiply(data_.x, coordinates_.scaling().shift, model.coef.column(k));
    for (Index i = 0; i < data_.rows(); ++i) {
      t[i * outputs + k] = roots_(i, k) > 0 ? z[i] + model.intercept[k] : 0;
      means[i] += probabilities_(i, k) * t[i * outputs + k];
    }
  }
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < data_.rows(); ++i)
      t[i * outputs + k] = roots_(i, k) * (t[i * outputs + k] - means[i]);
  }
  return t;
}

Vector RowCurvature::from_rows(std::span<const double> t) const {
  const Index outputs = coordinates_.outputs();
  Vector totals(data_.rows());
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < data_.rows(); ++i) totals[i] += roots_(i, k) * t[i * outputs + k];
  }
  Vector v(coordinates_.size());
  Vector d(padded(data_.rows()));
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < data_.rows(); ++i)
      d[i] = roots_(i, k) * t[i * outputs + k] - probabilities_(i, k) * totals[i];
    coordinates_.gradient_from(project(data_.x, coordinates_.scaling().shift, d),
                               std::reduce(d.begin(), d.end()),
                               std::span(v).subspan(k * coordinates_.stride()));
  }
  return v;
}

Vector RowCurvature::multiply(std::span<const double> v) const {
  Vector product = from_rows(to_rows(v));
  for (std::size_t at = 0; at < v.size(); ++at) product[at] += ridge_[at % ridge_.size()] * v[at];
  return product;
}

void RowCurvature::divide_by_ridge(std::span<double> v) const {
  for (std::size_t first = 0; first < v.size(); first += ridge_.size()) {
    for (std::size_t j = 0; j < ridge_.size(); ++j) v[first + j] /= ridge_[j];
  }
}

void RowCurvature::solve(std::span<double> v) const {
  divide_by_ridge(v);
  Vector t = to_rows(v);
  solve_normal(r_, t);
  Vector taken = from_rows(t);
  divide_by_ridge(taken);
  axpy(-1, taken, v);
}

// The step splits the gradient into Aᵀ·B·t, which the rows' derivatives take up at a cost of
// ½·‖t‖², and a rest, which the ridge does.
double RowCurvature::duality_gap(std::span<const double> gradient, std::span<const double> ridge,
                                 double reach) const {
  Vector rest(gradient.begin(), gradient.end());
  Vector t(data_.rows() * coordinates_.outputs());
  // Each round takes up what rounding left of the last.
  for (int round = 0; round < 3; ++round) {
    Vector scaled = rest;
    divide_by_ridge(scaled);
    Vector more = to_rows(scaled);
    solve_normal(r_, more);
    axpy(1, more, t);
    axpy(-1, from_rows(more), rest);
  }
  for (Index k = 0; k < coordinates_.outputs(); ++k) {
    for (Index i = 0; i < data_.rows(); ++i) {
      if (std::abs(t[i * coordinates_.outputs() + k]) > reach * roots_(i, k)) return INFINITY;
    }
  }
  double gap = dot(t, t) / 2;
  for (Index first = 0; first < coordinates_.size(); first += coordinates_.stride()) {
    for (Index j = 0; j < coordinates_.features(); ++j) {
      if (!coordinates_.is_free(j)) continue;
      if (ridge[j] == 0) return INFINITY;
      gap += square(rest[first + j]) / ridge[j] / 2;
    }
  }
  return gap;
}

}  // namespace fastfit
