#include "solvers/smooth/scored_point.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solvers/smooth/line_search.hpp"

namespace fastfit {
namespace {

// Squares in X's own units must stay within the range of a double, and the outputs must share one
// ridge, which is diagonal and spares the intercept.
bool suits_own_units(const Problem& problem) {
  const Coordinates& coordinates = problem.coordinates;
  const std::span<const double> ridge = problem.penalty.ridge();
  for (Index j = 0; j < coordinates.features(); ++j) {
    const double inverse = coordinates.inverse_unit(j);
    if (inverse != 0 && !(inverse > 1e-50 && inverse < 1e50)) return false;
  }
  return problem.penalty.ridge_blocks().empty() && ridge[coordinates.features()] == 0 &&
         std::ranges::equal(ridge.subspan(coordinates.stride()),
                            ridge.first(coordinates.size() - coordinates.stride()));
}

}  // namespace

std::unique_ptr<ScoredPoint> ScoredPoint::of(const Problem& problem, const Vector& x) {
  if (problem.every > 1 || problem.damping > 0 || !suits_own_units(problem)) return nullptr;
  std::unique_ptr<ScoredRows> rows = problem.objective.scored_rows();
  return rows ? std::make_unique<ScoredPoint>(problem, std::move(rows), x) : nullptr;
}

ScoredPoint::ScoredPoint(const Problem& problem, std::unique_ptr<ScoredRows> rows, const Vector& x)
    : problem_(problem),
      coordinates_(problem.coordinates),
      rows_(std::move(rows)),
      columns_(rows_->x().columns),
      width_(columns_.width()),
      ridge_(coordinates_.stride()),
      model_(coordinates_.stride() * width_),
      gradient_(model_.size()),
      intercepts_(width_) {
  const Index outputs = coordinates_.outputs();
  const Index stride = coordinates_.stride();
  const auto convert = [&](const Gather::Block& block) {
    for (Index j = block.lines.begin; j < block.lines.end; ++j) {
      const double inverse = coordinates_.inverse_unit(j);
      ridge_[j] = inverse > 0 ? problem.penalty.ridge()[j] / square(inverse) : 0;
      double* coef = &model_[j * width_];
      double total = 0;
      for (Index k = 0; k < width_; ++k) {
        coef[k] = k < outputs ? x[k * stride + j] * inverse : 0;
        total += coef[k];
      }
      // What all classes share changes no probability, so the ridge wants none of it.
      const double shared = outputs > 1 ? total / outputs : 0;
      for (Index k = 0; k < outputs; ++k) {
        coef[k] -= shared;
        block.sums[k] += coordinates_.offset(j) * coef[k];
      }
    }
  };
  const Vector means = columns_.sum_evenly({.sums = width_, .value_time = 3}, convert).sums;
  const Index last = coordinates_.features();
  for (Index k = 0; k < width_; ++k)
    model_[last * width_ + k] = k < outputs ? x[k * stride + last] - means[k] : 0;
  rows_->start_at(model_);
  loss_ = rows_->loss_at(0);
  find_gradient();
}

void ScoredPoint::find_gradient() {
  const Index ridge_at = width_;
  const Index squares_at = width_ + 1;
  const auto project = [&](const Gather::Block& block) {
    columns_.multiply(block.lines, rows_->derivatives(), &gradient_[block.lines.begin * width_]);
    double ridge_sum = 0;
    double squares_sum = 0;
    double largest = block.largest;
    for (Index j = block.lines.begin; j < block.lines.end; ++j) {
      const double inverse = coordinates_.inverse_unit(j);
      const double mean = coordinates_.offset(j);
      const double* coef = &model_[j * width_];
      double* slopes = &gradient_[j * width_];
      double squares = 0;
      double steepest = 0;
      for (Index k = 0; k < width_; ++k) {
        slopes[k] += ridge_[j] * coef[k] - mean * loss_.derivatives[k];
        steepest = std::max(steepest, std::abs(slopes[k]));
        squares += square(coef[k]);
        block.sums[k] += mean * coef[k];
      }
      largest = std::max(largest, steepest * inverse * coordinates_.unit_over_deviation(j));
      ridge_sum += ridge_[j] * squares;
      if (inverse > 0) squares_sum += squares / square(inverse);
    }
    block.largest = largest;
    block.sums[ridge_at] += ridge_sum;
    block.sums[squares_at] += squares_sum;
  };
  const Gather::Totals totals = columns_.sum({.sums = width_ + 2}, project);
  const Index last = coordinates_.features() * width_;
  largest_violation_ = totals.largest;
  for (Index k = 0; k < width_; ++k) {
    gradient_[last + k] = coordinates_.has_intercept() ? loss_.derivatives[k] : 0;
    largest_violation_ = std::max(largest_violation_, std::abs(gradient_[last + k]));
    intercepts_[k] = model_[last + k] + totals.sums[k];
  }
  ridge_value_ = totals.sums[ridge_at] / 2;
  norm_ = std::sqrt(totals.sums[squares_at] + dot(intercepts_, intercepts_));
}

double ScoredPoint::optimality() const {
  return problem_.optimality(largest_violation_, loss_.derivative_rms, norm_);
}

double ScoredPoint::noise() const {
  return rounding_noise(value(), loss_.derivative_rms, norm_);
}

double ScoredPoint::search(const Table& direction, double slope_left) {
  // The ridge term is a parabola in the step.
  enum Sum : std::uint8_t { kRidgeSlope, kRidgeCurvature, kCount };
  const auto add_ridge = [&](const Gather::Block& block) {
    double slope = 0;
    double curvature = 0;
    for (Index j = block.lines.begin; j < block.lines.end; ++j) {
      for (Index at = j * width_; at < (j + 1) * width_; ++at) {
        slope += ridge_[j] * direction[at] * model_[at];
        curvature += ridge_[j] * direction[at] * direction[at];
      }
    }
    block.sums[kRidgeSlope] += slope;
    block.sums[kRidgeCurvature] += curvature;
  };
  const Vector ridge = columns_.sum_evenly({.sums = kCount, .value_time = 2}, add_ridge).sums;
  const auto [largest_change, loss_slope] = rows_->aim_along(direction);

  ScoredRows::Loss loss{};
  double last_step = 0;
  const auto trial_at = [&](double step) -> std::optional<Trial> {
    loss = rows_->loss_at(step);
    last_step = step;
    const double rise = step * (ridge[kRidgeSlope] + step * ridge[kRidgeCurvature] / 2);
    return Trial{step, loss.value + ridge_value_ + rise,
                 loss.slope + ridge[kRidgeSlope] + step * ridge[kRidgeCurvature]};
  };
  const double reach = 100 * (problem_.z_scale + norm_);
  const double step = search_line({0, value(), loss_slope + ridge[kRidgeSlope]}, trial_at,
                                  {.first = std::min(1.0, reach / largest_change),
                                   .longest = INFINITY,
                                   .noise = noise(),
                                   .slope_left = slope_left,
                                   .growth = 2});
  if (step == 0) return 0;
  loss_ = step == last_step ? std::move(loss) : rows_->loss_at(step);
  rows_->advance(step);
  const auto move = [&](Range columns) {
    const Index first = columns.begin * width_;
    kernels().axpy(step, &direction[first], &model_[first], columns.size() * width_);
  };
  columns_.sum_evenly({}, [&](const Gather::Block& block) { move(block.lines); });
  move({coordinates_.features(), coordinates_.stride()});
  find_gradient();
  return step;
}

Vector ScoredPoint::variables() const {
  const Index stride = coordinates_.stride();
  Vector x(coordinates_.size());
  columns_.sum_evenly({.value_time = 2}, [&](const Gather::Block& block) {
    for (Index k = 0; k < coordinates_.outputs(); ++k) {
      for (Index j = block.lines.begin; j < block.lines.end; ++j) {
        if (coordinates_.is_free(j))
          x[k * stride + j] = model_[j * width_ + k] / coordinates_.inverse_unit(j);
      }
    }
  });
  for (Index k = 0; k < coordinates_.outputs(); ++k) x[(k + 1) * stride - 1] = intercepts_[k];
  return x;
}

void ScoredPoint::store(Result& result) const {
  const Index stride = coordinates_.stride();
  result.x = variables();
  result.derivative_rms = loss_.derivative_rms;
  result.gradient.resize(coordinates_.size());
  columns_.sum_evenly({.value_time = 2}, [&](const Gather::Block& block) {
    for (Index k = 0; k < coordinates_.outputs(); ++k) {
      for (Index j = block.lines.begin; j < block.lines.end; ++j)
        result.gradient[k * stride + j] = gradient_[j * width_ + k] * coordinates_.inverse_unit(j);
    }
  });
  for (Index k = 0; k < coordinates_.outputs(); ++k)
    result.gradient[(k + 1) * stride - 1] = gradient_[(stride - 1) * width_ + k];
}

}  // namespace fastfit
