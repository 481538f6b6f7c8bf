#include "model/objectives/part_sums.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "linalg/qr.hpp"
#include "model/curvature/flat_levels.hpp"
#include "model/curvature/level_curvature.hpp"
#include "model/families/family_registry.hpp"
#include "model/objectives/linear_objective.hpp"
#include "moments/schur_solver.hpp"

namespace fastfit {
namespace {

constexpr Index kGradientAt = 3;  // In PassSums::sums.

void check_shape(bool is_right) {
  if (!is_right) throw std::invalid_argument("the parts' sums have the wrong shape");
}

void keep_larger(std::span<const double> other, std::span<double> kept) {
  check_shape(other.size() == kept.size());
  for (Index j = 0; j < std::ssize(kept); ++j) kept[j] = std::max(kept[j], other[j]);
}

class SummedObjective final : public Objective {
 public:
  SummedObjective(const RunPass& run_pass, const Shape& shape, const Coordinates& coordinates,
                  const Family& family)
      : Objective(coordinates), run_pass_(run_pass), shape_(shape), family_(family) {}

  Index rows() const override { return shape_.rows(); }
  bool can_sample() const override { return false; }

  Evaluation evaluate(std::span<const double> point, Index /*every*/) const override {
    const Vector& means =
        pass(point, {.extra = hessian_in_every_pass() ? Extra::hessian : Extra::nothing}).sums;
    const auto gradient = means.begin() + kGradientAt;
    return {means[1], Vector(gradient, gradient + coordinates_.size()), std::sqrt(means[2])};
  }

  Matrix hessian(std::span<const double> point, Index /*every*/) const override {
    return matrix_of(pass(point, {.extra = Extra::hessian}), coordinates_.size(),
                     coordinates_.size());
  }

  // A product with the Hessian of several classes would be a pass, so their blocks must do.
  std::unique_ptr<Curvature> curvature(std::span<const double> point, Index every,
                                       std::span<const double> ridge,
                                       const RidgeBlocks& ridge_blocks,
                                       std::span<const double> gradient) const override {
    if (may_have_flat_levels() && (eliminates_levels() || has_flat_level(point)))
      return curvature_with_stops(point, ridge, ridge_blocks, gradient);
    if (!eliminates_levels())
      return Objective::curvature(point, every, ridge, ridge_blocks, gradient);
    auto blocks = sparse_hessians(point, {0, coordinates_.outputs()}, imbalance(gradient));
    Vector bounding(ridge.begin(), ridge.end());
    if (family_.traits.saturates) bound_steps(shape_, coordinates_, blocks, gradient, bounding);
    return curvature_of_blocks(coordinates_, std::move(blocks), bounding, ridge_blocks);
  }

  std::vector<SparseGram> sparse_hessians(std::span<const double> point, Range outputs,
                                          double imbalance) const override {
    PassSums& found =
        pass(point, {.extra = Extra::sparse_hessians, .outputs = outputs, .imbalance = imbalance});
    check_shape(std::ssize(found.blocks) == outputs.size());
    return std::move(found.blocks);
  }

  Matrix gradient_products(std::span<const double> point, std::span<const Index> columns,
                           const RowSample& /*sample*/) const override {
    const Index stride = std::ssize(columns) + 1;
    const Wanted wanted{Extra::gradient_products, {columns.begin(), columns.end()}};
    return matrix_of(pass(point, wanted), stride, stride * coordinates_.outputs());
  }

  Matrix hessian_root(std::span<const double> point, std::span<const Index> columns,
                      double least_curvature) const override {
    const Wanted wanted{Extra::hessian_root, {columns.begin(), columns.end()}, least_curvature};
    const Matrix& root = pass(point, wanted).root;
    check_shape(root.cols() == (std::ssize(columns) + 1) * coordinates_.outputs());
    return root;
  }

  Extremes extremes(std::span<const double> point) const override {
    return pass(point, {.extra = Extra::extremes}).extremes;
  }

  // Decoding a Parquet value takes about 5 ns, and a round trip to a cluster 10 ms.
  double pass_cost(Index /*every*/) const override {
    const Index cells = coordinates_.stride() - shape_.levels() + std::ssize(shape_.factors);
    return 5.0 * rows() * cells + 1e7;
  }
  double hessian_cost(Index every) const override {
    return hessian_in_every_pass() ? 0 : pass_cost(every) * (1 + gram_share());
  }
  CurvatureCost curvature_cost(Index every) const override {
    if (!eliminates_levels()) return {hessian_cost(every)};
    // Several classes' blocks need the recent steps beside them, which a new Hessian discards.
    const bool is_exact = coordinates_.outputs() == 1;
    return {(is_exact ? 1.5 : 3.5) * pass_cost(every), is_exact};
  }

 private:
  bool may_have_flat_levels() const {
    return shape_.levels() > 0 && has_straight_parts(family_.traits);
  }

  // The point's own pass has found them, as a rule.
  const Vector& bent_columns(std::span<const double> point) const {
    const Vector& bent = pass(point, {}).bent;
    check_shape(std::ssize(bent) == coordinates_.features());
    return bent;
  }

  bool has_flat_level(std::span<const double> point) const {
    const Vector& bent = bent_columns(point);
    return std::ranges::any_of(std::views::iota(Index{0}, coordinates_.features()),
                               [&](Index j) { return bent[j] == 0 && coordinates_.is_free(j); });
  }

  std::unique_ptr<Curvature> curvature_with_stops(std::span<const double> point,
                                                  std::span<const double> ridge,
                                                  const RidgeBlocks& ridge_blocks,
                                                  std::span<const double> gradient) const {
    PassSums& found = pass(point, {.extra = Extra::hessian_with_stops,
                                   .outputs = {0, 1},
                                   .imbalance = imbalance(gradient),
                                   .gradient = {gradient.begin(), gradient.end()},
                                   .bent = bent_columns(point)});
    check_shape(found.blocks.size() == 1);
    keep_larger(ridge, found.stopping_ridge);
    return curvature_of_blocks(coordinates_, std::move(found.blocks), found.stopping_ridge,
                               ridge_blocks);
  }

  // The Hessian's arithmetic, at 45 multiply-adds a nanosecond, over the cost of reading.
  double gram_share() const {
    const Index grams =
        std::max<Index>(1, coordinates_.outputs() * (coordinates_.outputs() - 1) / 2);
    return static_cast<double>(grams * coordinates_.stride()) / (45 * 5);
  }
  bool hessian_in_every_pass() const { return gram_share() < 1; }

  // Each part sends a dense Hessian of up to 18 MB, as for the moments of a quadratic loss.
  bool eliminates_levels() const {
    constexpr Index kMostDense = 1500;
    const bool mostly_levels = 2 * shape_.levels() > shape_.features();
    // Flat levels come and go with each step, so an old Hessian is of little use.
    if (mostly_levels && may_have_flat_levels() && !hessian_in_every_pass()) return true;
    return shape_.levels() > 0 &&
           coordinates_.size() > (mostly_levels ? kMostDense : kMostSchurColumns);
  }

  Matrix matrix_of(const PassSums& found, Index rows, Index cols) const {
    const Index first = kGradientAt + coordinates_.size();
    check_shape(std::ssize(found.sums) == first + rows * cols);
    Matrix result(rows, cols);
    std::copy_n(&found.sums[first], rows * cols, result.data());
    return result;
  }

  PassSums& pass(std::span<const double> point, const Wanted& wanted) const {
    const bool is_plain = wanted.columns.empty() && wanted.outputs.size() == 0;
    const bool known =
        std::ranges::equal(point, last_request_.point) && is_plain &&
        (wanted.extra == Extra::nothing || wanted.extra == last_request_.wanted.extra);
    if (known) return last_sums_;
    const PassRequest request{family_.name,
                              rows(),
                              coordinates_.y_shift(),
                              coordinates_.summary(),
                              coordinates_.units().ridge_variance,
                              {point.begin(), point.end()},
                              wanted};
    last_sums_ = run_pass_(request);
    check_shape(std::ssize(last_sums_.sums) >= kGradientAt + coordinates_.size());
    scale_by(1 / std::sqrt(last_sums_.sums[0]), last_sums_.root.values());
    scale_by(1 / last_sums_.sums[0], last_sums_.sums);
    last_request_ = request;
    return last_sums_;
  }

  const RunPass& run_pass_;
  const Shape& shape_;
  const Family& family_;
  mutable PassRequest last_request_;
  mutable PassSums last_sums_;
};

}  // namespace

void PassSums::merge(const PassSums& other) {
  if (other.sums.empty()) return;
  if (sums.empty()) {
    *this = other;
    return;
  }
  check_shape(sums.size() == other.sums.size() && root.cols() == other.root.cols() &&
              blocks.size() == other.blocks.size());
  axpy(1, other.sums, sums);
  extremes.merge(other.extremes);
  keep_larger(other.bent, bent);
  keep_larger(other.stopping_ridge, stopping_ridge);
  for (Index k = 0; k < std::ssize(blocks); ++k) blocks[k].add(other.blocks[k]);
  QrAccumulator both(root.cols());
  both.update(root);
  both.update(other.root);
  root = both.triangle();
}

std::unique_ptr<Objective> summed_objective(const RunPass& run_pass, const Shape& shape,
                                            const Coordinates& coordinates, const Family& family) {
  return std::make_unique<SummedObjective>(run_pass, shape, coordinates, family);
}

PassSums sum_part(const Dataset& part, double weight, const PassRequest& request) {
  const std::unique_ptr<Family> family = make_family(request.family);
  const Index outputs = family->traits.outputs;
  ColumnSummary summary = request.summary;
  // The summary is of [X | 1 | y], without any offset.
  if (std::ssize(summary.scaling.shiftable) != part.features() + 2 ||
      std::ssize(request.point) != outputs * (part.features() + 1)) {
    throw std::invalid_argument("a part does not have the columns that the first pass saw");
  }
  // The same mean, but as an offset where this part cannot be shifted.
  const std::vector<char> shiftable = part.x.shiftable_columns(part.weights);
  for (Index j = 0; j < part.features(); ++j) {
    if (shiftable[j]) continue;
    summary.offset[j] = summary.scaled_mean(j);
    summary.scaling.shift[j] = 0;
  }
  const Shape whole(request.rows, part.epsilons(), 1, part.centre);
  const Coordinates coordinates(whole, std::move(summary), outputs, request.y_shift,
                                {request.ridge_variance});
  const LinearObjective objective(part, coordinates, *family);
  const Vector& point = request.point;
  Matrix summed;
  Matrix root;
  Extremes extremes;
  std::vector<SparseGram> blocks;
  Vector stopping_ridge;
  const Wanted& wanted = request.wanted;
  switch (wanted.extra) {
    case Extra::nothing:
      break;
    case Extra::hessian:
      summed = objective.hessian(point, 1);
      break;
    case Extra::sparse_hessians:
      blocks = objective.sparse_hessians(point, wanted.outputs, wanted.imbalance);
      break;
    case Extra::hessian_with_stops:
      check_shape(wanted.gradient.size() == point.size() &&
                  std::ssize(wanted.bent) == part.features());
      stopping_ridge.resize(point.size());
      blocks.push_back(objective.hessian_with_stops(point, wanted.gradient, wanted.imbalance,
                                                    wanted.bent, stopping_ridge));
      break;
    case Extra::extremes:
      extremes = objective.extremes(point);
      break;
    case Extra::gradient_products:
      summed = objective.gradient_products(point, wanted.columns, {{0, part.rows()}});
      break;
    case Extra::hessian_root:
      root = objective.hessian_root(point, wanted.columns, wanted.least_curvature);
      break;
  }
  const Evaluation found = objective.evaluate(point, 1);
  Vector sums{1, found.value, square(found.derivative_rms)};
  sums.insert(sums.end(), found.gradient.begin(), found.gradient.end());
  sums.insert(sums.end(), summed.values().begin(), summed.values().end());
  scale_by(weight, sums);
  scale_by(std::sqrt(weight), root.values());
  const bool may_be_flat = !part.x.factors().empty() && has_straight_parts(family->traits);
  return {std::move(sums),
          extremes,
          std::move(root),
          std::move(blocks),
          may_be_flat ? objective.bent_columns(point) : Vector(),
          std::move(stopping_ridge)};
}

}  // namespace fastfit
