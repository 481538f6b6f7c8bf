#include "model/gathered_hessian.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace fastfit {
static double env(const char* n, double d) { const char* s = getenv(n); return s ? atof(s) : d; }

GatheredHessian::GatheredHessian(ScoredRows& rows, const Coordinates& coordinates,
                                 const Vector& ridge)
    : rows_(rows),
      x_(rows.x()),
      coordinates_(coordinates),
      ridge_(ridge),
      features_(coordinates.features()),
      width_(x_.rows.width()),
      means_(coordinates.stride()),
      inverse_totals_(coordinates.stride()),
      inverse_diagonal_(coordinates.stride() * width_),
      direction_(inverse_diagonal_.size()),
      residual_(inverse_diagonal_.size()),
      preconditioned_(inverse_diagonal_.size()),
      constants_(width_) {
  for (Index j = 0; j < features_; ++j) means_[j] = coordinates.offset(j);
}

CgColumns GatheredHessian::state(Range columns) {
  const Index j = columns.begin;
  const Index at = j * width_;
  return {&(*solution_)[at],      &direction_[at],     &residual_[at], &preconditioned_[at],
          &inverse_diagonal_[at], &inverse_totals_[j], &ridge_[j],     &means_[j],
          columns.size(),         width_};
}

// Takes Σ curvature·x² in their place.
void GatheredHessian::invert_diagonal(Range columns) {
  const Index outputs = coordinates_.outputs();
  const double mix = env("MIX", 1);
  for (Index j = columns.begin; j < columns.end; ++j) {
    double* entries = &inverse_diagonal_[j * width_];
    if (!coordinates_.is_free(j)) {
      std::fill_n(entries, width_, 0.0);
      inverse_totals_[j] = 0;
      continue;
    }
    const double variance = j < features_ ? square(coordinates_.deviation(j)) : 1;
    const double centred_share = (j < features_ ? mix : 1) * variance / (variance + square(means_[j]));
    const double least = ridge_[j] > 0 ? ridge_[j] : 1e-12 * variance;
    double total = 0;
    for (Index k = 0; k < outputs; ++k) {
      entries[k] = 1 / (least + centred_share * entries[k]);
      total += entries[k];
    }
    inverse_totals_[j] = 1 / total;
  }
}

void GatheredHessian::renew_preconditioner() {
  const Index outputs = coordinates_.outputs();
  double* own = rows_.spare_table();
  const double mf = has_diagonal_ ? env("MF", 0) : 0;
  const auto find_own = [&](const Gather::Block& block) {
    const CurvedRows rows = rows_.curvatures(block.lines);
    double* out = own + block.lines.begin * width_;
    if (mf > 0) x_.rows.multiply_squares(block.lines, inverse_diagonal_.data(), block.scratch);
    for (Index i = 0; i < rows.count; ++i) {
      for (Index k = 0, at = i * width_; k < width_; ++k, ++at) {
        const double found = rows.curvatures[at];
        out[at] = outputs == 1 ? found : rows.weights[i] * found * (1 - found);
        if (mf > 0) out[at] /= 1 + mf * out[at] * block.scratch[at];
        block.sums[k] += out[at];
      }
    }
  };
  const Vector totals = x_.rows.sum({.sums = width_, .scratch_tables = 1}, find_own).sums;
  x_.columns.sum({}, [&](const Gather::Block& block) {
    x_.columns.multiply_squares(block.lines, own, &inverse_diagonal_[block.lines.begin * width_]);
    invert_diagonal(block.lines);
  });
  std::ranges::copy(totals, &inverse_diagonal_[features_ * width_]);
  invert_diagonal(intercept());
  has_diagonal_ = true;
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

double GatheredHessian::multiply() {
  const auto curve = [&](const Gather::Block& block) {
    double* z = rows_.spare_table() + block.lines.begin * width_;
    x_.rows.multiply(block.lines, direction_.data(), z);
    block.sums[width_] +=
        kernels().curve_rows(rows_.curvatures(block.lines), constants_.data(), z, block.sums);
  };
  totals_ = x_.rows.sum({.sums = width_ + 1}, curve).sums;
  return totals_[width_] + ridge_energy_;
}

// The product's second half is used block by block, and never stored.
double GatheredHessian::advance(double length, double /*curvature*/, double squares) {
  const auto advance_block = [&](const Gather::Block& block) {
    x_.columns.multiply(block.lines, rows_.spare_table(), block.scratch);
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
  const CgOutcome outcome = conjugate_gradients(*this, limits);
  // From the intercept of centred columns to that of X − shift.
  const auto add_means = [&](const Gather::Block& block) {
    for (Index k = 0; k < width_; ++k) {
      double total = 0;
      for (Index j = block.lines.begin; j < block.lines.end; ++j)
        total += means_[j] * step[j * width_ + k];
      block.sums[k] += total;
    }
  };
  axpy(-1, x_.columns.sum_evenly({.sums = width_}, add_means).sums,
       std::span(step).subspan(features_ * width_));
  return outcome;
}

}  // namespace fastfit
