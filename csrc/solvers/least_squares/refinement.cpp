#include "solvers/least_squares/refinement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "linalg/double_double.hpp"

namespace fastfit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Up to this many values a pass takes tens of microseconds, so fits are refined to the last bit.
constexpr Index kSmallProblem = 20'000;

// Larger ones aim at a tenth of the 1e-9 that is promised.
constexpr double kAccuracy = 1e-10;

constexpr Index kMostPasses = 20;

// Errors and steps are measured by their effect on the fit: ‖lengths∘slopes‖.
class Refiner {
 public:
  Refiner(const Dataset& data, const ColumnSummary& summary, const NormalFactor& factor,
          double alpha, Index target)
      : data_(data),
        summary_(summary),
        factor_(factor),
        alpha_(alpha),
        state_{complete_fit(data, summary, target, factor.solution(target)), 1},
        target_length_(std::sqrt(summary.squares[data.target(target)])) {
    const double error = factor.contraction() * (length(state_.fit.coef) + target_length_);
    done_ = factor.solution_within_contraction() && error <= allowed_error();
  }

  bool done() const { return done_; }
  RefinedFit& state() { return state_; }

  // Where X is stored in few values a row, products in 32 digits would cost many times its own. The
  // rounding of those moves a coefficient by about a hundredth of the contraction times its
  // standard error, unless the fit is nearly exact.
  bool takes_rounded_products() const {
    const double unexplained = square(target_length_) - factor_.explained(state_.fit.target);
    return 4 * data_.x.row_cost() < data_.features() && !is_small() &&
           factor_.contraction() < 100 * kAccuracy && unexplained > 1e-6 * square(target_length_);
  }

  void step(Vector& products) {
    const Vector& coef = state_.fit.coef;
    const Vector& scale = summary_.scaling.scale;
    for (Index j = 0; j < data_.ones(); ++j)
      products[j] -= alpha_ * scale[j] * (scale[j] * coef[j]);
    const Vector change = factor_.solve(products);
    const double size = length(change);
    if (size < last_size_) {
      double intercept_change = products[data_.ones()] / summary_.weight;
      for (Index j = 0; j < data_.ones(); ++j) {
        add(j, change[j]);
        intercept_change -= summary_.scaled_mean(j) * change[j];
      }
      if (data_.centre) add(data_.ones(), intercept_change);
    }
    ++state_.passes;
    // A step that has not halved is rounding noise.
    done_ = !(size < last_size_ / 2) || size * factor_.contraction() <= allowed_error() ||
            state_.passes == kMostPasses;
    last_size_ = size;
  }

 private:
  bool is_small() const { return data_.rows() * data_.width() <= kSmallProblem; }

  void add(Index j, double change) {
    DoubleDouble sum{state_.fit.coef[j]};
    sum.add(state_.fit.low[j] + change);
    state_.fit.coef[j] = sum.high;
    state_.fit.low[j] = sum.low;
  }

  double length(const Vector& slopes) const {
    double squares = 0;
    for (Index j = 0; j < data_.ones(); ++j) squares += square(slopes[j] * factor_.lengths()[j]);
    return std::sqrt(squares);
  }

  // Every coefficient, the intercept too, is to be accurate relative to itself or, if that is
  // larger, to its standard error: a coefficient that is zero has no digits to get right.
  double allowed_error() const {
    const Vector& coef = state_.fit.coef;
    const double unexplained = square(target_length_) - factor_.explained(state_.fit.target);
    const auto rows = static_cast<double>(data_.rows());
    const double floor =
        std::max(std::sqrt(std::max(unexplained, 0.0) / rows), 1e-9 * target_length_);
    double least = kInfinity;
    double leverage = 0;
    for (const Index j : factor_.columns().basis) {
      least = std::min(least, std::abs(coef[j]) * factor_.lengths()[j]);
      leverage += square(summary_.scaled_mean(j) / factor_.lengths()[j]);
    }
    if (data_.centre) {
      least =
          std::min(least, std::abs(coef[data_.ones()]) / std::sqrt(leverage + 1 / summary_.weight));
    }
    return (is_small() ? 1e-17 : kAccuracy) * std::max(std::min(least, target_length_), floor);
  }

  const Dataset& data_;
  const ColumnSummary& summary_;
  const NormalFactor& factor_;
  double alpha_;
  RefinedFit state_;
  double target_length_;
  double last_size_ = kInfinity;
  bool done_ = false;
};

}  // namespace

ScaledFit complete_fit(const Shape& shape, const ColumnSummary& summary, Index target,
                       Vector slopes) {
  slopes.resize(shape.ones() + 1);
  DoubleDouble intercept;
  const auto add_mean = [&](Index col, double factor) {
    intercept.add_product(summary.scaling.shift[col] * summary.scaling.scale[col], factor);
    intercept.add_product(summary.offset[col], factor);
  };
  add_mean(shape.target(target), 1);
  for (Index j = 0; j < shape.ones(); ++j) add_mean(j, -slopes[j]);
  slopes.back() = intercept.value();
  return {target, std::move(slopes), Vector(shape.ones() + 1)};
}

std::vector<RefinedFit> refine(const Dataset& data, const ColumnSummary& summary,
                               const NormalFactor& factor, double alpha,
                               const std::vector<Index>& targets) {
  std::vector<Refiner> refiners;
  refiners.reserve(targets.size());
  for (const Index target : targets) refiners.emplace_back(data, summary, factor, alpha, target);
  for (Refiner& refiner : refiners) {
    while (!refiner.done() && refiner.takes_rounded_products()) {
      Vector products = rounded_residual_products(data, summary, refiner.state().fit);
      refiner.step(products);
    }
  }
  for (;;) {
    std::vector<const ScaledFit*> open;
    for (Refiner& refiner : refiners) {
      if (!refiner.done()) open.push_back(&refiner.state().fit);
    }
    if (open.empty()) break;
    std::vector<Vector> products = residual_products(data, summary, open);
    auto next = products.begin();
    for (Refiner& refiner : refiners) {
      if (!refiner.done()) refiner.step(*next++);
    }
  }
  std::vector<RefinedFit> fits;
  fits.reserve(targets.size());
  for (Refiner& refiner : refiners) fits.push_back(std::move(refiner.state()));
  return fits;
}

}  // namespace fastfit
