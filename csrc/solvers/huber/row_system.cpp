#include "solvers/huber/row_system.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/entries.hpp"

namespace fastfit {
namespace {

double dot_in(Range rows, const Vector& a, const Vector& b) {
  return kernels().dot(&a[rows.begin], &b[rows.begin], rows.size());
}

// The first column is always among them, as a design needs one.
std::vector<Index> shared_columns(const Gather& columns) {
  std::vector<Index> shared{0};
  for (Index j = 1; j < columns.count(); ++j) {
    if (columns.entries({j, j + 1}) > 1) shared.push_back(j);
  }
  return shared;
}

}  // namespace

RowSystem::RowSystem(const Design& design, const Vector& shift, const Gathers& x,
                     bool has_intercept, const Vector& v)
    : spread(x.columns.count()),
      softness(x.rows.count()),
      residual(softness),
      x_(x),
      shared_(shared_columns(x.columns)),
      shared_shift_(entries_at(shift, shared_)),
      shared_design_(design.select(shared_)),
      shared_x_(shared_design_->gathers(shared_design_->shift_argument(shared_shift_), 1)),
      quick_(shared_x_),
      has_intercept_(has_intercept),
      v_(v),
      inverse_diagonal_(softness),
      inverse_softness_(softness),
      solution_(softness),
      direction_(softness),
      image_(softness),
      diagonal_(softness),
      by_columns_(shared_.size()),
      column_solution_(spread) {
  quick_.make_copies();
}

void RowSystem::project(const Vector& by_rows) {
  shared_x_.columns.sum({}, [&](const Gather::Block& block) {
    quick_.multiply_columns(block.lines, by_rows.data(), &by_columns_[block.lines.begin]);
    for (Index j = block.lines.begin; j < block.lines.end; ++j) by_columns_[j] *= shared_spread_[j];
  });
}

// The first step has a length of one, and gives the solution its total. The others keep that.
double RowSystem::start() {
  shared_spread_ = entries_at(spread, shared_);
  Vector own_spread = spread;
  for (const Index j : shared_) own_spread[j] = 0;
  const auto prepare = [&](const Gather::Block& block) {
    const Range rows = block.lines;
    x_.rows.multiply_squares(rows, spread.data(), &inverse_diagonal_[rows.begin]);
    x_.rows.multiply_squares(rows, own_spread.data(), &diagonal_[rows.begin]);
    for (Index i = rows.begin; i < rows.end; ++i) {
      diagonal_[i] += softness[i];
      inverse_diagonal_[i] = softness[i] > 0 ? 1 / (inverse_diagonal_[i] + softness[i]) : 0;
      inverse_softness_[i] = softness[i] > 0 ? 1 / softness[i] : 0;
      direction_[i] = inverse_diagonal_[i];
      solution_[i] = 0;
    }
    block.sums[0] += kernels().total(&direction_[rows.begin], rows.size());
    block.sums[1] += dot_in(rows, direction_, residual);
    block.sums[2] += dot_in(rows, direction_, v_);
  };
  const Vector sums = x_.rows.sum({.sums = 3}, prepare).sums;
  ones_total_ = sums[0];
  residual_total_ = sums[1];
  along_v_ = sums[2];
  constant_ = 0;
  return advance(has_intercept_ ? total_ / ones_total_ : 0, multiply(), INFINITY);
}

double RowSystem::multiply() {
  project(direction_);
  const double coupling = tie * along_v_;
  const auto multiply_block = [&](const Gather::Block& block) {
    const Range rows = block.lines;
    quick_.multiply_rows(rows, by_columns_.data(), &image_[rows.begin]);
    for (Index i = rows.begin; i < rows.end; ++i)
      image_[i] = softness[i] > 0 ? image_[i] + diagonal_[i] * direction_[i] + coupling * v_[i] : 0;
    block.sums[0] += dot_in(rows, image_, direction_);
    block.sums[1] += dot_in(rows, image_, inverse_diagonal_);
  };
  const Vector sums = shared_x_.rows.sum({.sums = 2}, multiply_block).sums;
  image_total_ = sums[1];
  return sums[0];
}

// The constant takes the residual's weighted mean, so each new direction adds up to zero.
double RowSystem::advance(double length, double /*curvature*/, double squares) {
  const double shift = has_intercept_ ? (residual_total_ - length * image_total_) / ones_total_ : 0;
  constant_ += shift;
  const auto step = [&](const Gather::Block& block) {
    const Range rows = block.lines;
    kernels().axpy(length, &direction_[rows.begin], &solution_[rows.begin], rows.size());
    for (Index i = rows.begin; i < rows.end; ++i) {
      residual[i] -= length * image_[i] + shift;
      block.scratch[i - rows.begin] = square(residual[i]);
    }
    block.sums[0] += kernels().dot(block.scratch, &inverse_diagonal_[rows.begin], rows.size());
    block.sums[1] += kernels().dot(block.scratch, &inverse_softness_[rows.begin], rows.size());
    block.sums[2] += dot_in(rows, residual, inverse_diagonal_);
  };
  const Vector sums = x_.rows.sum_evenly({.sums = 3, .scratch_tables = 1}, step).sums;
  error_ = sums[1];
  residual_total_ = sums[2];

  const double kept = sums[0] / squares;
  const auto turn = [&](const Gather::Block& block) {
    for (Index i = block.lines.begin; i < block.lines.end; ++i)
      direction_[i] = inverse_diagonal_[i] * residual[i] + kept * direction_[i];
    block.sums[0] += dot_in(block.lines, direction_, v_);
  };
  along_v_ = x_.rows.sum_evenly({.sums = 1}, turn).sums[0];
  return sums[0];
}

bool RowSystem::solve(double total, double enough, Index most_products) {
  total_ = total;
  const auto goes_on = [&](Index steps, double /*digits*/) {
    return steps == 0 || error_ > enough;
  };
  conjugate_gradients(*this, {.tolerance = 0, .most_steps = most_products, .goes_on = goes_on});
  x_.columns.sum({}, [&](const Gather::Block& block) {
    x_.columns.multiply(block.lines, solution_.data(), &column_solution_[block.lines.begin]);
    for (Index j = block.lines.begin; j < block.lines.end; ++j) column_solution_[j] *= spread[j];
  });
  project(solution_);
  for (Index k = 0; k < std::ssize(shared_); ++k) column_solution_[shared_[k]] = by_columns_[k];
  return error_ <= enough;
}

}  // namespace fastfit
