// The form of a LinearObjective's Hessian: dense, or with the largest factor eliminated.
#include <algorithm>
#include <cmath>
#include <utility>

#include "design/products.hpp"
#include "model/level_curvature.hpp"
#include "model/linear_objective.hpp"

namespace fastfit {
namespace {

// Newton's method gains three digits a step at most. As a preconditioner, one is enough.
constexpr LevelCurvature::Accuracy kForNewton{.jitter = 1e-13, .tolerance = 1e-3};
constexpr LevelCurvature::Accuracy kForClasses{.jitter = 1e-13, .tolerance = 0.1};

// Beyond this change of its score, a row's second derivative says little of a loss like the
// logistic.
constexpr double kLinkReach = 3;

// A level of a few rows can have next to no curvature, and Newton's step for it would spoil that
// for all the others. So each gets the ridge that keeps its own step within its reach. That ridge
// vanishes with the gradient.
void bound_steps(const Coordinates& coordinates, const SparseGram& gram, const Vector& reaches,
                 std::span<const double> gradient, std::span<double> ridge) {
  const GramPattern& pattern = *gram.pattern;
  for (Index at = 0; at < pattern.size(); ++at) {
    const Index j = pattern.columns[at];
    if (j == coordinates.features() || !coordinates.is_free(j) || !(reaches[j] > 0)) continue;
    const double unit = coordinates.inverse_unit(j);
    const double squares = at < pattern.corner ? gram.corner(at, at) : gram.diagonal[at];
    const double curvature = squares * square(unit / coordinates.scaling().scale[j]);
    const double slope = gradient[j] + coordinates.offset(j) * unit * gradient.back();
    ridge[j] = std::max(ridge[j], std::abs(slope) * unit / reaches[j] - curvature);
  }
}

}  // namespace

// Sorted rows make the sparse pass about twice as slow as the dense one. Several classes take some
// ten products a solve.
double LinearObjective::level_curvature_cost() const {
  const auto outputs = static_cast<double>(coordinates_.outputs());
  const double per_output = 2 * data_.x.gram_time() * rows() + 300.0 * coordinates_.stride();
  return (outputs > 1 ? 12 : 1) * pass_cost(1) + outputs * per_output;
}

bool LinearObjective::eliminates_levels(Index every) const {
  if (data_.x.factors().empty()) return false;
  return coordinates_.size() > kMostSchurColumns || level_curvature_cost() < hessian_cost(every);
}

CurvatureCost LinearObjective::curvature_cost(Index every) const {
  if (!eliminates_levels(every)) return {hessian_cost(every)};
  const double cost = level_curvature_cost();
  return {cost, coordinates_.outputs() > 1 || cost < 15 * pass_cost(1)};
}

// How far each level's coefficient may go in one step; zero for no limit. For a loss of the
// residual it is the mean size of the level's residuals, which no step of least squares exceeds.
Vector LinearObjective::level_reaches(std::span<const double> point) const {
  const std::vector<char> is_level = indicator_columns(data_.x.factors(), data_.features());
  Vector reaches(padded(data_.features()));
  if (family_.traits.of_residual) {
    Vector sizes(padded(rows()));
    scan(point, {{0, rows()}}, [&](Index place, const LossBlock& block, const double* weights) {
      for (Index i = 0; i < block.rows; ++i) {
        const double weight = weights ? weights[i] : 1;
        sizes[place + i] = weight > 0 ? weight * std::abs(block.y[i] - block.z[i]) : 0;
      }
    });
    reaches = project(data_.x, reaches, sizes);
  }
  const ColumnSummary& summary = coordinates_.summary();
  for (Index j = 0; j < data_.features(); ++j) {
    const double share = square(summary.deviation(j)) + square(coordinates_.mean(j));
    const double reach =
        family_.traits.of_residual ? reaches[j] / (share * summary.weight) : kLinkReach;
    reaches[j] = is_level[j] ? reach : 0;
  }
  return reaches;
}

std::unique_ptr<Curvature> LinearObjective::curvature(std::span<const double> point, Index every,
                                                      std::span<const double> ridge,
                                                      std::span<const double> gradient) const {
  if (!eliminates_levels(every)) return Objective::curvature(point, every, ridge, gradient);
  const Index outputs = coordinates_.outputs();
  const Index stride = coordinates_.stride();
  const double unit_share = 1 / coordinates_.summary().weight;
  const Vector reaches = level_reaches(point);
  Vector bounding(ridge.begin(), ridge.end());
  const auto of_output = [&](Index k, Vector shares, LevelCurvature::Accuracy accuracy) {
    SparseGram gram = data_.x.sparse_gram(coordinates_.scaling(), shares);
    shares = Vector();
    const auto own = std::span(bounding).subspan(k * stride, stride);
    bound_steps(coordinates_, gram, reaches, gradient.subspan(k * stride, stride), own);
    return std::make_unique<LevelCurvature>(coordinates_, std::move(gram), own, accuracy);
  };

  if (outputs == 1) {
    Vector shares(padded(rows()));
    scan(point, {{0, rows()}}, [&](Index place, const LossBlock& block, const double* weights) {
      for (Index i = 0; i < block.rows; ++i) {
        const double share = (weights ? weights[i] : 1) * unit_share;
        shares[place + i] = share > 0 ? share * block.curvature[i] : 0;
      }
    });
    return of_output(0, std::move(shares), kForNewton);
  }

  Matrix probabilities(padded(rows()), outputs);
  Vector row_shares(rows());
  scan(point, {{0, rows()}}, [&](Index place, const LossBlock& block, const double* weights) {
    for (Index i = 0; i < block.rows; ++i)
      row_shares[place + i] = (weights ? weights[i] : 1) * unit_share;
    for (Index k = 0; k < outputs; ++k) {
      for (Index i = 0; i < block.rows; ++i)
        probabilities(place + i, k) =
            row_shares[place + i] > 0 ? block.curvature[k * block.stride + i] : 0;
    }
  });
  std::vector<std::unique_ptr<Curvature>> of_classes;
  for (Index k = 0; k < outputs; ++k) {
    Vector shares(padded(rows()));
    for (Index i = 0; i < rows(); ++i)
      shares[i] = row_shares[i] * probabilities(i, k) * (1 - probabilities(i, k));
    of_classes.push_back(of_output(k, std::move(shares), kForClasses));
  }
  return std::make_unique<ClassCurvature>(data_, coordinates_, std::move(probabilities),
                                          std::move(bounding), std::move(of_classes));
}

}  // namespace fastfit
