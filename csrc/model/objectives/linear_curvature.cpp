// The form of a LinearObjective's Hessian: dense, by rows, by each factor's own block, or with the
// largest factor eliminated.
#include <algorithm>
#include <cmath>
#include <utility>

#include "model/curvature/factor_blocks.hpp"
#include "model/curvature/flat_levels.hpp"
#include "model/curvature/level_curvature.hpp"
#include "model/curvature/row_curvature.hpp"
#include "model/objectives/linear_objective.hpp"

namespace fastfit {
namespace {

// Where levels have few rows, many combinations of them meet only the straight parts of a loss like
// Huber's. A row there gets the curvature that keeps the step from going far past the point where
// its loss starts to bend. `driving_slope` is the slope that may drive the step.
double straight_curvature(double residual, double slope, double driving_slope) {
  const double share = std::min(driving_slope, std::abs(slope));
  return share > 0 ? share / (std::max(std::abs(residual) - std::abs(slope), 0.0) + share) : 0;
}

// Of the largest imbalance of a level. With 1,700 and 500 levels on 6,000 rows, Huber fits take 30
// to 90 steps with this share, up to twice as many with 1, and hundreds with none.
constexpr double kDrivingShare = 0.01;

void find_straight_rows(const LossBlock& block, const double* weights, StraightRow* straight) {
  for (Index i = 0; i < block.rows; ++i) {
    const double distance = std::abs(block.y[i] - block.z[i]) - std::abs(block.gradient[i]);
    straight[i] = {block.gradient[i], block.curvature[i] < 1 ? distance : 0};
    if (weights && weights[i] == 0) straight[i].distance = INFINITY;
  }
}

// Of one output, times the rows' weights. Any `straight` gets an entry for each row.
void weigh_curvatures(const LinearObjective& objective, std::span<const double> point, Index output,
                      bool is_probability, double driving_slope, Vector& weighted,
                      StraightRow* straight = nullptr) {
  objective.scan(point, {{0, objective.rows()}},
                 [&](Index place, const LossBlock& block, const double* weights) {
                   const double* found = block.curvature + output * block.stride;
                   for (Index i = 0; i < block.rows; ++i) {
                     const double weight = weights ? weights[i] : 1;
                     double curvature = found[i] * (is_probability ? 1 - found[i] : 1);
                     if (driving_slope > 0) {
                       curvature = std::max(
                           curvature, straight_curvature(block.y[i] - block.z[i], block.gradient[i],
                                                         driving_slope));
                     }
                     weighted[place + i] = weight > 0 ? weight * curvature : 0;
                   }
                   if (straight) find_straight_rows(block, weights, straight + place);
                 });
}

// For each output, with the rows' weights. They are zero where those are.
std::pair<Matrix, Vector> curvatures_of_rows(const LinearObjective& objective,
                                             std::span<const double> point, Index outputs) {
  Matrix curvatures(padded(objective.rows()), outputs);
  Vector row_weights(objective.rows());
  objective.scan(point, {{0, objective.rows()}},
                 [&](Index place, const LossBlock& block, const double* weights) {
                   for (Index i = 0; i < block.rows; ++i)
                     row_weights[place + i] = weights ? weights[i] : 1;
                   for (Index k = 0; k < outputs; ++k) {
                     for (Index i = 0; i < block.rows; ++i)
                       curvatures(place + i, k) =
                           row_weights[place + i] > 0 ? block.curvature[k * block.stride + i] : 0;
                   }
                 });
  return {std::move(curvatures), std::move(row_weights)};
}

std::unique_ptr<RowCurvature> row_curvature(const LinearObjective& objective, const Dataset& data,
                                            const Coordinates& coordinates,
                                            std::span<const double> point,
                                            std::span<const double> ridge) {
  auto [curvatures, shares] = curvatures_of_rows(objective, point, coordinates.outputs());
  scale_by(1 / coordinates.summary().weight, shares);
  return std::make_unique<RowCurvature>(data, coordinates, curvatures, shares, ridge);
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

// A solver asks for a new curvature where its steps gain too slowly for that price. Each time that
// it does, the factors' blocks have served it badly. So their price rises fourfold, until it meets
// that of the whole Hessian. There is no offer once that is made, or where the blocks do not suit.
LinearObjective::BlocksOffer LinearObjective::offer_blocks(Index every) const {
  constexpr double kFirstPasses = 3;
  const LossTraits& loss = family_.traits;
  if (solves_by_rows_ || (loss.of_residual && !loss.is_quadratic)) return {};
  const double whole =
      std::min(passes_for_factor_blocks(data_) * pass_cost(1), hessian_cost(every));
  const double first = kFirstPasses * pass_cost(1);
  const double price = first * std::pow(4, curvatures_made_);
  if (whole < 4 * first || price >= 4 * whole) return {};
  // They have no means to bound the steps of levels without curvature.
  const Vector& ridge = coordinates_.units().ridge_variance;
  if (ridge.empty() || !(std::ranges::min(ridge) > 0)) return {};
  return {std::min(price, whole), price < whole};
}

CurvatureCost LinearObjective::curvature_cost(Index every) const {
  if (solves_by_rows_) {
    const double kernel = (1 + rows() / 45.0) * rows() * data_.x.row_cost();
    return {kernel + std::pow(rows() * coordinates_.outputs(), 3) / 100 + pass_cost(1)};
  }
  if (const double cost = offer_blocks(every).price; cost > 0) return {cost};
  const bool is_wide = suits_row_curvature(data_, coordinates_.outputs());
  if (is_wide && coordinates_.size() > kMostSchurColumns) return {INFINITY};  // Too large to hold.
  if (!eliminates_levels(every)) return {hessian_cost(every)};
  const double cost = level_curvature_cost();
  return {cost, coordinates_.outputs() > 1 || cost < 15 * pass_cost(1)};
}

// The division comes last, so that counts are summed exactly.
SparseGram LinearObjective::mean_gram(const Vector& weights) const {
  SparseGram gram = data_.x.sparse_gram(coordinates_.scaling(), weights);
  gram.scale(1 / coordinates_.summary().weight);
  return gram;
}

std::vector<SparseGram> LinearObjective::sparse_hessians(std::span<const double> point,
                                                         Range outputs, double imbalance) const {
  const bool is_probability = coordinates_.outputs() > 1;
  const double driving_slope = family_.traits.of_residual ? kDrivingShare * imbalance : 0;
  std::vector<SparseGram> blocks;
  Vector weighted(padded(rows()));
  for (Index k = outputs.begin; k < outputs.end; ++k) {
    weigh_curvatures(*this, point, k, is_probability, driving_slope, weighted);
    blocks.push_back(mean_gram(weighted));
  }
  return blocks;
}

Vector LinearObjective::bent_columns(std::span<const double> point) const {
  Buffer<StraightRow> straight(rows());
  scan(point, {{0, rows()}}, [&](Index place, const LossBlock& block, const double* weights) {
    find_straight_rows(block, weights, &straight[place]);
  });
  return fastfit::bent_columns(data_, straight);
}

SparseGram LinearObjective::hessian_with_stops(std::span<const double> point,
                                               std::span<const double> gradient, double imbalance,
                                               Vector bent, std::span<double> ridge) const {
  Vector weighted(padded(rows()));
  Buffer<StraightRow> straight(rows());
  weigh_curvatures(*this, point, 0, false, kDrivingShare * imbalance, weighted, straight.data());
  if (bent.empty()) bent = fastfit::bent_columns(data_, straight);
  stop_flat_levels(data_, coordinates_, straight, bent, gradient, weighted, ridge);
  return mean_gram(weighted);
}

double LinearObjective::duality_gap(std::span<const double> point, std::span<const double> gradient,
                                    std::span<const double> ridge) const {
  if (!suits_row_curvature(data_, coordinates_.outputs())) return INFINITY;
  // Over this much of a score, the curvature of a loss with a link changes by about as large a
  // share.
  const double reach = family_.traits.of_residual ? INFINITY : 0.01;
  return row_curvature(*this, data_, coordinates_, point, ridge)
      ->duality_gap(gradient, ridge, reach);
}

std::unique_ptr<Curvature> LinearObjective::curvature(std::span<const double> point, Index every,
                                                      std::span<const double> ridge,
                                                      const RidgeBlocks& ridge_blocks,
                                                      std::span<const double> gradient) const {
  const Index outputs = coordinates_.outputs();
  // The forms by rows and by each factor's own block take only a diagonal ridge.
  if (solves_by_rows_ && (ridge_blocks.empty() || coordinates_.size() > kMostSchurColumns)) {
    Vector diagonal(ridge.begin(), ridge.end());
    for (Index j = 0; j < std::ssize(diagonal); ++j) diagonal[j] += ridge_blocks.diagonal(j);
    return row_curvature(*this, data_, coordinates_, point, diagonal);
  }
  const BlocksOffer offer = offer_blocks(every);
  if (offer.price > 0) ++curvatures_made_;
  if (offer.is_of_blocks && ridge_blocks.empty()) {
    std::vector<Vector> weights(outputs, Vector(padded(rows())));
    for (Index k = 0; k < outputs; ++k) {
      weigh_curvatures(*this, point, k, outputs > 1, 0, weights[k]);
      scale_by(1 / coordinates_.summary().weight, weights[k]);
    }
    return factor_blocks(data_.x, coordinates_, weights, ridge);
  }
  if (!eliminates_levels(every))
    return Objective::curvature(point, every, ridge, ridge_blocks, gradient);
  Vector bounding(ridge.begin(), ridge.end());
  const auto curvature_of = [&](std::vector<SparseGram> blocks) {
    if (family_.traits.saturates) bound_steps(data_, coordinates_, blocks, gradient, bounding);
    return curvature_of_blocks(coordinates_, std::move(blocks), bounding, ridge_blocks);
  };
  if (has_straight_parts(family_.traits)) {
    std::vector<SparseGram> blocks;
    blocks.push_back(hessian_with_stops(point, gradient, imbalance(gradient), {}, bounding));
    return curvature_of(std::move(blocks));
  }
  if (outputs == 1) return curvature_of(sparse_hessians(point, {0, 1}, imbalance(gradient)));

  auto [probabilities, row_weights] = curvatures_of_rows(*this, point, outputs);
  std::vector<SparseGram> blocks;
  Vector weighted(padded(rows()));
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0; i < rows(); ++i)
      weighted[i] = row_weights[i] * probabilities(i, k) * (1 - probabilities(i, k));
    blocks.push_back(mean_gram(weighted));
  }
  std::unique_ptr<Curvature> preconditioner = curvature_of(std::move(blocks));
  return std::make_unique<ClassCurvature>(data_, coordinates_, std::move(probabilities),
                                          std::move(bounding), ridge_blocks,
                                          std::move(preconditioner));
}

}  // namespace fastfit
