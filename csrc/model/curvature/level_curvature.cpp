#include "model/curvature/level_curvature.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/preconditioned_cg.hpp"
#include "model/curvature/class_curvatures.hpp"

namespace fastfit {
namespace {

Vector ridge_by_column(const Coordinates& coordinates, std::span<const double> ridge) {
  Vector found(coordinates.stride(), INFINITY);
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (coordinates.is_free(j)) found[j] = ridge[j] / square(coordinates.scaled_coefficient(j));
  }
  if (coordinates.has_intercept()) found.back() = ridge[coordinates.features()];
  return found;
}

}  // namespace

void bound_steps(const Shape& shape, const Coordinates& coordinates,
                 std::span<const SparseGram> blocks, std::span<const double> gradient,
                 std::span<double> ridge) {
  constexpr double kReach = 3;  // A change in the scores that alters the curvature twentyfold.
  const std::vector<char> is_level = shape.indicator_columns();
  for (Index k = 0; k < std::ssize(blocks); ++k) {
    const GramPattern& pattern = *blocks[k].pattern;
    const Index first = k * coordinates.stride();
    const double of_intercept = gradient[first + coordinates.features()];
    for (Index at = 0; at < pattern.size(); ++at) {
      const Index j = pattern.columns[at];
      if (!is_level[j] || !coordinates.is_free(j)) continue;
      const double unit = coordinates.inverse_unit(j);
      const double curvature = blocks[k].diagonal[at] * square(coordinates.scaled_coefficient(j));
      const double slope = gradient[first + j] + coordinates.offset(j) * unit * of_intercept;
      ridge[first + j] = std::max(ridge[first + j], std::abs(slope) * unit / kReach - curvature);
    }
  }
}

std::unique_ptr<Curvature> curvature_of_blocks(const Coordinates& coordinates,
                                               std::vector<SparseGram> blocks,
                                               std::span<const double> ridge,
                                               const RidgeBlocks& ridge_blocks) {
  for (SparseGram& block : blocks) ridge_blocks.add_to(block, coordinates);
  if (blocks.size() > 1) {
    // As a preconditioner, one digit is enough.
    constexpr LevelCurvature::Accuracy kRough{.jitter = 1e-13, .tolerance = 0.1};
    const Index stride = coordinates.stride();
    std::vector<std::unique_ptr<Curvature>> own(blocks.size());
    for (Index k = 0; k < std::ssize(blocks); ++k) {
      own[k] = std::make_unique<LevelCurvature>(coordinates, std::move(blocks[k]),
                                                ridge.subspan(k * stride, stride), kRough);
    }
    return std::make_unique<ClassCurvatures>(std::move(own), ridge);
  }
  // Newton's method gains three digits a step at most.
  constexpr LevelCurvature::Accuracy kAccuracy{.jitter = 1e-13, .tolerance = 1e-3};
  return std::make_unique<LevelCurvature>(coordinates, std::move(blocks[0]), ridge, kAccuracy);
}

LevelCurvature::LevelCurvature(const Coordinates& coordinates, SparseGram gram,
                               std::span<const double> ridge, Accuracy accuracy)
    : coordinates_(coordinates),
      solver_(std::make_shared<SparseGram>(std::move(gram)), ridge_by_column(coordinates, ridge),
              accuracy.jitter),
      tolerance_(accuracy.tolerance) {}

Vector in_variables(const Coordinates& coordinates, std::span<const double> v,
                    const std::function<Vector(Vector)>& multiply_scaled) {
  const Vector& offset = coordinates.summary().offset;
  Vector scaled(v.begin(), v.end());
  for (Index j = 0; j < coordinates.features(); ++j) {
    scaled[j] *= coordinates.scaled_coefficient(j);
    scaled.back() -= offset[j] * scaled[j];
  }
  Vector product = multiply_scaled(std::move(scaled));
  for (Index j = 0; j < coordinates.features(); ++j)
    product[j] = (product[j] - offset[j] * product.back()) * coordinates.scaled_coefficient(j);
  if (!coordinates.has_intercept()) product.back() = 0;
  return product;
}

Vector LevelCurvature::multiply(std::span<const double> v) const {
  return in_variables(coordinates_, v,
                      [&](const Vector& scaled) { return solver_.multiply(scaled); });
}

void LevelCurvature::solve(std::span<double> v, double tolerance) const {
  const Vector& offset = coordinates_.summary().offset;
  for (Index j = 0; j < coordinates_.features(); ++j)
    v[j] = coordinates_.is_free(j)
               ? v[j] / coordinates_.scaled_coefficient(j) + offset[j] * v.back()
               : 0;
  solver_.solve(v, tolerance);
  v.back() += dot(v.first(coordinates_.features()), offset);
  for (Index j = 0; j < coordinates_.features(); ++j)
    v[j] = coordinates_.is_free(j) ? v[j] / coordinates_.scaled_coefficient(j) : 0;
}

ClassCurvature::ClassCurvature(const Dataset& data, const Coordinates& coordinates,
                               Matrix probabilities, Vector ridge, RidgeBlocks ridge_blocks,
                               std::unique_ptr<Curvature> preconditioner)
    : data_(data),
      coordinates_(coordinates),
      probabilities_(std::move(probabilities)),
      ridge_(std::move(ridge)),
      ridge_blocks_(std::move(ridge_blocks)),
      preconditioner_(std::move(preconditioner)) {}

Vector hessian_product(const Dataset& data, const Coordinates& coordinates,
                       const Matrix& curvatures, bool are_classes, std::span<const double> v) {
  const Design& x = data.x;
  const Index outputs = coordinates.outputs();
  const LinearModel model = coordinates.to_shifted(v);
  const Shift shift = x.shift_argument(coordinates.scaling().shift);
  const Index totals_at = model.coef.rows();
  const auto weigh = [&](Range rows, Matrix& z) {
    double scratch[kMaxBlockRows];
    const double* weights = read_weights(data.weights, rows, scratch);
    const VectorSet<const double> found{&curvatures.column(0)[rows.begin], curvatures.rows(),
                                        outputs};
    if (are_classes)
      return kernels().class_curvature_product(found, weights, rows.size(),
                                               {z.data(), z.rows(), outputs});
    for (Index k = 0; k < outputs; ++k) {
      for (Index i = 0; i < rows.size(); ++i)
        z(i, k) *= found.data[k * found.stride + i] * (weights ? weights[i] : 1);
      std::fill(&z(rows.size(), k), &z(padded(rows.size()), k), 0.0);
    }
  };
  const auto sum_chunk = [&](Range chunk) {
    Matrix sums(totals_at + kStrip, outputs);
    Matrix z(kMaxBlockRows + kStrip, outputs);
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      for (Index k = 0; k < outputs; ++k) std::ranges::fill(z.column(k), model.intercept[k]);
      x.multiply(rows, shift, {model.coef.data(), model.coef.rows(), outputs},
                 {z.data(), z.rows(), outputs}, Ahead::first_half);
      weigh(rows, z);
      for (Index k = 0; k < outputs; ++k)
        sums(totals_at, k) += kernels().total(&z(0, k), rows.size());
      x.project(rows, shift, {z.data(), z.rows(), outputs}, {sums.data(), sums.rows(), outputs},
                Ahead::second_half);
    });
    return sums;
  };
  const Matrix sums = reduce_chunks(x.row_chunks(outputs), sum_chunk, add_matrix);
  Vector product(v.size());
  for (Index k = 0; k < outputs; ++k) {
    coordinates.gradient_from(sums.column(k), sums(totals_at, k),
                              std::span(product).subspan(k * coordinates.stride()));
  }
  for (double& entry : product) entry /= coordinates.summary().weight;
  return product;
}

Vector ClassCurvature::multiply(std::span<const double> v) const {
  Vector product = hessian_product(data_, coordinates_, probabilities_, true, v);
  for (Index at = 0; at < std::ssize(v); ++at) product[at] += ridge_[at] * v[at];
  ridge_blocks_.add_product(v, product);
  return product;
}

void ClassCurvature::solve(std::span<double> v) const {
  // Each step of Newton's method then gains up to 1.5 digits.
  const CgLimits limits{.tolerance = 0.03, .most_steps = 200};
  const auto precondition = [&](Vector r) {
    preconditioner_->solve(r);
    return r;
  };
  const CgResult found = preconditioned_cg([&](const Vector& d) { return multiply(d); },
                                           precondition, Vector(v.begin(), v.end()), limits);
  std::ranges::copy(found.x, v.begin());
}

}  // namespace fastfit
