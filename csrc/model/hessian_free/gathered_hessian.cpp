#include "model/hessian_free/gathered_hessian.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace fastfit {

GatheredHessian::GatheredHessian(ScoredRows& rows, Index outputs, RidgeColumns columns)
    : rows_(rows),
      outputs_(outputs),
      columns_(std::move(columns)),
      x_(columns_.x),
      features_(x_.columns.count()),
      width_(x_.rows.width()),
      row_length_(typical_row_length(columns_)),
      quick_(x_),
      inverse_diagonal_(features_ + 1),
      direction_((features_ + 1) * width_),
      residual_(direction_.size()),
      constants_(width_) {
  // The copies take about as long as four products, and save over half of each.
  if (can_round()) quick_.make_copies();
}

CgColumns GatheredHessian::state(Range columns) {
  const Index j = columns.begin;
  const Index at = j * width_;
  return {&(*solution_)[at],  &direction_[at],    &residual_[at], &inverse_diagonal_[j],
          &columns_.ridge[j], &columns_.means[j], columns.size(), width_};
}

// Where few rows have curvature, most eigenvalues equal the ridge, and scaling by the whole
// diagonal would spread them: 20 classes of titles then take six times the products. So the
// diagonal counts only as far as a column has more curvature than one row.
void GatheredHessian::renew_preconditioner() {
  double* traces = rows_.spare_table();
  const auto find_traces = [&](const Gather::Block& block) {
    const CurvedRows rows = rows_.curvatures(block.lines);
    double total = 0;
    double squares = 0;
    for (Index i = 0; i < rows.count; ++i) {
      const double* own = rows.curvatures + i * width_;
      const double trace =
          width_ == 1 ? *own : rows.weights[i] * std::max(1 - kernels().dot(own, own, width_), 0.0);
      traces[block.lines.begin + i] = trace;
      total += trace;
      squares += square(trace);
    }
    block.sums[0] += total;
    block.sums[1] += squares;
  };
  const Vector sums = x_.rows.sum_evenly({.sums = 2}, find_traces).sums;
  const double typical_trace = sums[0] > 0 ? sums[1] / sums[0] : 0;
  const double curved_rows = sums[0] > 0 ? sums[0] / typical_trace : 1;
  const double threshold = 2 * typical_trace * row_length_ * std::min(features_ / curved_rows, 1.0);
  const double share = 1 / ((1 + threshold) * std::max<Index>(outputs_ - 1, 1));

  const auto invert = [&](Index j) {
    const double variance = columns_.variances[j];
    const double centred = inverse_diagonal_[j] * variance / (variance + square(columns_.means[j]));
    const double least = columns_.ridge[j] > 0 ? columns_.ridge[j] : 1e-12 * share * variance;
    inverse_diagonal_[j] = variance > 0 ? 1 / (least + share * centred) : 0;
  };
  const Gather columns = x_.columns.narrow();
  columns.sum({}, [&](const Gather::Block& block) {
    columns.multiply_squares(block.lines, traces, &inverse_diagonal_[block.lines.begin]);
    for (Index j = block.lines.begin; j < block.lines.end; ++j) invert(j);
  });
  inverse_diagonal_[features_] = sums[0];
  invert(features_);
}

void GatheredHessian::turn(double length, double kept) {
  const auto turn_block = [&](const Gather::Block& block) {
    block.sums[width_] += kernels().turn_direction(state(block.lines), length, kept, block.sums);
  };
  Vector sums = x_.columns.sum_evenly({.sums = width_ + 1}, turn_block).sums;
  kernels().turn_direction(state(intercept()), length, kept, sums.data());
  for (Index k = 0; k < width_; ++k) constants_[k] = direction_[features_ * width_ + k] - sums[k];
  ridge_energy_ = sums[width_];
}

// A step of length one, from a residual of zero, with the gradient as its image.
double GatheredHessian::start() {
  const Vector zeros(width_);
  const auto start_columns = [&](Range columns) {
    const CgColumns cg = state(columns);
    for (double* table : {cg.solution, cg.direction, cg.residual})
      std::fill_n(table, cg.count * width_, 0.0);
    return kernels().advance_residual(cg, 1, &(*gradient_)[columns.begin * width_], zeros.data());
  };
  const auto start_block = [&](const Gather::Block& block) {
    block.sums[0] += start_columns(block.lines);
  };
  const double squares =
      x_.columns.sum_evenly({.sums = 1}, start_block).sums[0] + start_columns(intercept());
  turn(0, 0);
  gains_.clear();
  return first_squares_ = last_squares_ = squares;
}

// Rounding X moves a step by about 3e-8 times the root of the condition number.
bool GatheredHessian::can_round() const {
  constexpr double kMostCondition = 1e10;
  for (Index j = 0; j < features_; ++j) {
    if (columns_.variances[j] > kMostCondition * columns_.ridge[j]) return false;
  }
  return true;
}

double GatheredHessian::multiply() {
  const auto curve = [&](const Gather::Block& block) {
    double* z = rows_.spare_table() + block.lines.begin * width_;
    quick_.multiply_rows(block.lines, direction_.data(), z);
    block.sums[width_] +=
        kernels().curve_rows(rows_.curvatures(block.lines), constants_.data(), z, block.sums);
  };
  totals_ = x_.rows.sum({.sums = width_ + 1}, curve).sums;
  return totals_[width_] + ridge_energy_;
}

// The product's second half is used block by block, and never stored.
double GatheredHessian::advance(double length, double /*curvature*/, double squares) {
  const auto advance_block = [&](const Gather::Block& block) {
    quick_.multiply_columns(block.lines, rows_.spare_table(), block.scratch);
    block.sums[0] +=
        kernels().advance_residual(state(block.lines), length, block.scratch, totals_.data());
  };
  const double next =
      x_.columns.sum({.sums = 1, .scratch_tables = 1}, advance_block).sums[0] +
      kernels().advance_residual(state(intercept()), length, totals_.data(), totals_.data());
  turn(length, next / squares);
  gains_.push_back(length * squares);
  return last_squares_ = next;
}

// The residual's fall flatters an ill-conditioned step. The gains still to come add up to the
// squared error, and are taken to fall as they did over the last two quarters of the products.
double GatheredHessian::share_left() const {
  if (gains_.size() < 2) return 1;
  const Index quarter = ceil_div(std::ssize(gains_), 4);
  const double later = std::reduce(gains_.end() - quarter, gains_.end());
  const double earlier = std::reduce(gains_.end() - 2 * quarter, gains_.end() - quarter);
  if (!(later < earlier)) return 1;
  const double to_come = later * (later / (earlier - later));
  return std::sqrt(std::max(to_come / std::reduce(gains_.begin(), gains_.end()),
                            last_squares_ / first_squares_));
}

NewtonStep GatheredHessian::find_step(const Table& gradient, const CgLimits& limits, Table& step) {
  gradient_ = &gradient;
  solution_ = &step;
  // Over a tenth of a score, the curvature of a loss with a link changes by about a tenth.
  if (rows_.travel() > renewed_at_ + 0.1) {
    renew_preconditioner();
    renewed_at_ = rows_.travel();
  }
  const CgOutcome outcome = conjugate_gradients(*this, limits);
  // From the intercept of centred columns to that of X − shift.
  const auto add_means = [&](const Gather::Block& block) {
    for (Index k = 0; k < width_; ++k) {
      double total = 0;
      for (Index j = block.lines.begin; j < block.lines.end; ++j)
        total += columns_.means[j] * step[j * width_ + k];
      block.sums[k] += total;
    }
  };
  axpy(-1, x_.columns.sum_evenly({.sums = width_}, add_means).sums,
       std::span(step).subspan(features_ * width_));
  return {outcome.steps, share_left()};
}

}  // namespace fastfit
