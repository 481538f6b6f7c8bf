#include "model/hessian_free/gathered_hessian.hpp"

#include <algorithm>
#include <utility>

namespace fastfit {
namespace {

// By the median of some columns, so that a few in wild units do not decide it.
double typical_row_length(const RidgeColumns& columns) {
  constexpr Index kSampled = 256;
  const Gather& by_columns = columns.x.columns;
  const Index all_entries = by_columns.entries({0, by_columns.count()});
  Vector lengths;
  for (Index j = 0; j < by_columns.count(); j += ceil_div(by_columns.count(), kSampled)) {
    if (columns.variances[j] == 0 || columns.ridge[j] == 0) continue;
    lengths.push_back(columns.variances[j] / columns.ridge[j] * all_entries /
                      by_columns.entries({j, j + 1}));
  }
  if (lengths.empty()) return 0;
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::ranges::nth_element(lengths, middle);
  return *middle;
}

}  // namespace

GatheredHessian::GatheredHessian(ScoredRows& rows, Index outputs, RidgeColumns columns)
    : rows_(rows),
      outputs_(outputs),
      columns_(std::move(columns)),
      x_(columns_.x),
      features_(x_.columns.count()),
      width_(x_.rows.width()),
      row_length_(typical_row_length(columns_)),
      inverse_diagonal_(features_ + 1),
      direction_((features_ + 1) * width_),
      residual_(direction_.size()),
      constants_(width_) {}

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
  return squares;
}

// Rounding X moves a step by about 3e-8 times the root of the condition number.
void GatheredHessian::make_rounded_copies() {
  constexpr double kMostCondition = 1e10;
  if (width_ > 1) return;
  for (Index j = 0; j < features_; ++j) {
    if (columns_.variances[j] > kMostCondition * columns_.ridge[j]) return;
  }
  auto rows = RoundedGather::of(x_.rows, features_);
  if (!rows) return;
  if (auto columns = RoundedGather::of(x_.columns, x_.rows.count()))
    rounded_ = RoundedGathers{std::move(*rows), std::move(*columns)};
}

double GatheredHessian::multiply() {
  const auto curve = [&](const Gather::Block& block) {
    double* z = rows_.spare_table() + block.lines.begin * width_;
    if (rounded_) {
      rounded_->rows.multiply(block.lines, direction_.data(), z);
    } else {
      x_.rows.multiply(block.lines, direction_.data(), z);
    }
    block.sums[width_] +=
        kernels().curve_rows(rows_.curvatures(block.lines), constants_.data(), z, block.sums);
  };
  totals_ = x_.rows.sum({.sums = width_ + 1}, curve).sums;
  return totals_[width_] + ridge_energy_;
}

// The product's second half is used block by block, and never stored.
double GatheredHessian::advance(double length, double /*curvature*/, double squares) {
  const auto advance_block = [&](const Gather::Block& block) {
    if (rounded_) {
      rounded_->columns.multiply(block.lines, rows_.spare_table(), block.scratch);
    } else {
      x_.columns.multiply(block.lines, rows_.spare_table(), block.scratch);
    }
    block.sums[0] +=
        kernels().advance_residual(state(block.lines), length, block.scratch, totals_.data());
  };
  const double next =
      x_.columns.sum({.sums = 1, .scratch_tables = 1}, advance_block).sums[0] +
      kernels().advance_residual(state(intercept()), length, totals_.data(), totals_.data());
  turn(length, next / squares);
  return next;
}

CgOutcome GatheredHessian::find_step(const Table& gradient, const CgLimits& limits, Table& step) {
  gradient_ = &gradient;
  solution_ = &step;
  renew_preconditioner();
  // The copies take about as long as four products, and save a third of each. A fit that needs a
  // second step seldom has fewer than fifteen products left.
  if (++steps_ == 2) make_rounded_copies();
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
  return outcome;
}

}  // namespace fastfit
