// The form of a LinearObjective's Hessian: dense, or with the largest factor eliminated.
#include <algorithm>
#include <cmath>
#include <utility>

#include "model/level_curvature.hpp"
#include "model/linear_objective.hpp"

namespace fastfit {
namespace {

// Newton's method gains three digits a step at most. As a preconditioner, one is enough.
constexpr LevelCurvature::Accuracy kForNewton{.jitter = 1e-13, .tolerance = 1e-3};
constexpr LevelCurvature::Accuracy kForClasses{.jitter = 1e-13, .tolerance = 0.1};

// Where levels have few rows, many combinations of them meet only the straight parts of a loss like
// Huber's. A row there gets the curvature that keeps the step from going far past the point where
// its loss starts to bend. `push` is the slope that may drive it.
double straight_curvature(double residual, double slope, double push) {
  const double share = std::min(push, std::abs(slope));
  return share > 0 ? share / (std::max(std::abs(residual) - std::abs(slope), 0.0) + share) : 0;
}

// Of the largest imbalance of a level. With 1,700 and 500 levels on 6,000 rows, Huber fits take 30
// to 90 steps with this share, up to twice as many with 1, and hundreds with none.
constexpr double kPushShare = 0.01;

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

SparseGram LinearObjective::sparse_hessian(std::span<const double> point, Index output,
                                           std::span<const double> violations) const {
  const bool is_probability = coordinates_.outputs() > 1;
  const double unit_share = 1 / coordinates_.summary().weight;
  double push = 0;
  for (const double violation : violations) push = std::max(push, std::abs(violation));
  push *= family_.traits.of_residual ? kPushShare * std::sqrt(rows()) : 0;
  Vector shares(padded(rows()));
  scan(point, {{0, rows()}}, [&](Index place, const LossBlock& block, const double* weights) {
    const double* found = block.curvature + output * block.stride;
    for (Index i = 0; i < block.rows; ++i) {
      const double share = (weights ? weights[i] : 1) * unit_share;
      double curvature = found[i] * (is_probability ? 1 - found[i] : 1);
      if (push > 0) {
        curvature = std::max(curvature,
                             straight_curvature(block.y[i] - block.z[i], block.gradient[i], push));
      }
      shares[place + i] = share > 0 ? share * curvature : 0;
    }
  });
  return data_.x.sparse_gram(coordinates_.scaling(), shares);
}

std::unique_ptr<Curvature> LinearObjective::curvature(std::span<const double> point, Index every,
                                                      std::span<const double> ridge,
                                                      std::span<const double> gradient) const {
  if (!eliminates_levels(every)) return Objective::curvature(point, every, ridge, gradient);
  const Index outputs = coordinates_.outputs();
  const Index stride = coordinates_.stride();
  Vector bounding(ridge.begin(), ridge.end());
  const auto of_output = [&](Index k, SparseGram gram, LevelCurvature::Accuracy accuracy) {
    const auto own = std::span(bounding).subspan(k * stride, stride);
    if (family_.traits.saturates)
      bound_steps(coordinates_, data_.x, gram, gradient.subspan(k * stride, stride), own);
    return std::make_unique<LevelCurvature>(coordinates_, std::move(gram), own, accuracy);
  };
  if (outputs == 1) return of_output(0, sparse_hessian(point, 0, gradient), kForNewton);

  // One pass serves all the classes.
  Matrix probabilities(padded(rows()), outputs);
  Vector row_shares(rows());
  const double unit_share = 1 / coordinates_.summary().weight;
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
  Vector shares(padded(rows()));
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < rows(); ++i)
      shares[i] = row_shares[i] * probabilities(i, k) * (1 - probabilities(i, k));
    of_classes.push_back(
        of_output(k, data_.x.sparse_gram(coordinates_.scaling(), shares), kForClasses));
  }
  return std::make_unique<ClassCurvature>(data_, coordinates_, std::move(probabilities),
                                          std::move(bounding), std::move(of_classes));
}

}  // namespace fastfit
