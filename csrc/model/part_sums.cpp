#include "model/part_sums.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

#include "linalg/qr.hpp"
#include "model/family_registry.hpp"
#include "model/linear_objective.hpp"

namespace fastfit {
namespace {

constexpr Index kGradientAt = 3;  // In PassSums::sums.

void check_shape(bool is_right) {
  if (!is_right) throw std::invalid_argument("the parts' sums have the wrong shape");
}

class SummedObjective final : public Objective {
 public:
  SummedObjective(const RunPass& run_pass, Index rows, const Coordinates& coordinates,
                  const Family& family)
      : Objective(coordinates), run_pass_(run_pass), rows_(rows), family_(family) {}

  Index rows() const override { return rows_; }
  bool can_sample() const override { return false; }

  Evaluation evaluate(std::span<const double> point, Index /*every*/) const override {
    const Vector& means =
        pass(point, hessian_in_every_pass() ? Extra::hessian : Extra::nothing).sums;
    const auto gradient = means.begin() + kGradientAt;
    return {means[1], Vector(gradient, gradient + coordinates_.size()), std::sqrt(means[2])};
  }

  Matrix hessian(std::span<const double> point, Index /*every*/) const override {
    return matrix_of(pass(point, Extra::hessian), coordinates_.size(), coordinates_.size());
  }

  Matrix gradient_products(std::span<const double> point, std::span<const Index> columns,
                           const RowSample& /*sample*/) const override {
    const Index stride = std::ssize(columns) + 1;
    return matrix_of(pass(point, Extra::gradient_products, columns), stride,
                     stride * coordinates_.outputs());
  }

  Matrix hessian_root(std::span<const double> point, std::span<const Index> columns,
                      double least_curvature) const override {
    const Matrix& root = pass(point, Extra::hessian_root, columns, least_curvature).root;
    check_shape(root.cols() == (std::ssize(columns) + 1) * coordinates_.outputs());
    return root;
  }

  Extremes extremes(std::span<const double> point) const override {
    return pass(point, Extra::extremes).extremes;
  }

  // Decoding a Parquet value takes about 5 ns, and a round trip to a cluster 10 ms.
  double pass_cost(Index /*every*/) const override {
    return 5.0 * rows_ * coordinates_.stride() + 1e7;
  }
  double hessian_cost(Index every) const override {
    return hessian_in_every_pass() ? 0 : pass_cost(every) * (1 + gram_share());
  }

 private:
  // The Hessian's arithmetic, at 45 multiply-adds a nanosecond, over the cost of reading.
  double gram_share() const {
    const Index grams =
        std::max<Index>(1, coordinates_.outputs() * (coordinates_.outputs() - 1) / 2);
    return static_cast<double>(grams * coordinates_.stride()) / (45 * 5);
  }
  bool hessian_in_every_pass() const { return gram_share() < 1; }

  Matrix matrix_of(const PassSums& found, Index rows, Index cols) const {
    const Index first = kGradientAt + coordinates_.size();
    check_shape(std::ssize(found.sums) == first + rows * cols);
    Matrix result(rows, cols);
    std::copy_n(&found.sums[first], rows * cols, result.data());
    return result;
  }

  const PassSums& pass(std::span<const double> point, Extra extra,
                       std::span<const Index> columns = {}, double least_curvature = 0) const {
    const bool known = std::ranges::equal(point, last_request_.point) && columns.empty() &&
                       (extra == Extra::nothing || extra == last_request_.extra);
    if (known) return last_sums_;
    const PassRequest request{family_.name,
                              rows_,
                              coordinates_.y_shift(),
                              coordinates_.summary(),
                              coordinates_.units().ridge_variance,
                              {point.begin(), point.end()},
                              extra,
                              {columns.begin(), columns.end()},
                              least_curvature};
    last_sums_ = run_pass_(request);
    check_shape(std::ssize(last_sums_.sums) >= kGradientAt + coordinates_.size());
    scale_by(1 / std::sqrt(last_sums_.sums[0]), last_sums_.root.values());
    scale_by(1 / last_sums_.sums[0], last_sums_.sums);
    last_request_ = request;
    return last_sums_;
  }

  const RunPass& run_pass_;
  Index rows_;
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
  check_shape(sums.size() == other.sums.size() && root.cols() == other.root.cols());
  axpy(1, other.sums, sums);
  extremes.merge(other.extremes);
  QrAccumulator both(root.cols());
  both.update(root);
  both.update(other.root);
  root = both.triangle();
}

std::unique_ptr<Objective> summed_objective(const RunPass& run_pass, Index rows,
                                            const Coordinates& coordinates, const Family& family) {
  return std::make_unique<SummedObjective>(run_pass, rows, coordinates, family);
}

PassSums sum_part(const Dataset& part, double weight, const PassRequest& request) {
  const std::unique_ptr<Family> family = make_family(request.family);
  const Index outputs = family->traits.outputs;
  ColumnSummary summary = request.summary;
  if (std::ssize(summary.scaling.shiftable) != part.width() ||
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
  const Shape whole(request.rows, part.epsilons(), part.target_count(), part.centre);
  const Coordinates coordinates(whole, std::move(summary), outputs, request.y_shift,
                                {request.ridge_variance});
  const LinearObjective objective(part, coordinates, *family);
  const Vector& point = request.point;
  Matrix summed;
  Matrix root;
  Extremes extremes;
  switch (request.extra) {
    case Extra::nothing:
      break;
    case Extra::hessian:
      summed = objective.hessian(point, 1);
      break;
    case Extra::extremes:
      extremes = objective.extremes(point);
      break;
    case Extra::gradient_products:
      summed = objective.gradient_products(point, request.columns, {{0, part.rows()}});
      break;
    case Extra::hessian_root:
      root = objective.hessian_root(point, request.columns, request.least_curvature);
      break;
  }
  const Evaluation found = objective.evaluate(point, 1);
  Vector sums{1, found.value, square(found.derivative_rms)};
  sums.insert(sums.end(), found.gradient.begin(), found.gradient.end());
  sums.insert(sums.end(), summed.values().begin(), summed.values().end());
  scale_by(weight, sums);
  scale_by(std::sqrt(weight), root.values());
  return {std::move(sums), extremes, std::move(root)};
}

}  // namespace fastfit
