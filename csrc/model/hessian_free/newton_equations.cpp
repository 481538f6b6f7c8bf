#include "model/hessian_free/newton_equations.hpp"

#include <algorithm>
#include <utility>

namespace fastfit {

NewtonEquations::NewtonEquations(ScoredRows& rows, const Coordinates& coordinates,
                                 const Vector& ridge)
    : rows_(rows), coordinates_(coordinates), width_(rows.x().rows.width()) {
  const Gathers& x = rows.x();
  const Index features = coordinates.features();
  // A variable's step is a difference of terms over its ridge, which loses digits if that is
  // slight.
  const auto can_eliminate = [&](Index j) {
    if (x.columns.entries({j, j + 1}) > 1) return false;
    return !coordinates.is_free(j) || square(coordinates.standard_deviation(j)) < 1e8 * ridge[j];
  };
  const auto count_block = [&](const Gather::Block& block) {
    for (Index j = block.lines.begin; j < block.lines.end; ++j) block.sums[0] += can_eliminate(j);
  };
  const double eliminated = x.columns.sum_evenly({.sums = 1}, count_block).sums[0];
  // A column costs a product as much as about four entries. The copy must save a quarter.
  if (eliminated == features || 16 * eliminated < x.rows.entries({0, x.rows.count()})) {
    hessian_ = std::make_unique<GatheredHessian>(rows, coordinates.outputs(),
                                                 ridge_columns(x, coordinates, ridge));
    return;
  }

  inverse_ridge_.assign(features, 0);
  for (Index j = 0; j < features; ++j) {
    if (!can_eliminate(j)) {
      kept_.push_back(j);
      kept_shifts_.push_back(coordinates.scaling().shift[j]);
    } else if (coordinates.is_free(j)) {
      inverse_ridge_[j] = 1 / ridge[j];
    }
  }
  kept_design_ = rows.design().select(kept_);
  kept_.push_back(features);
  hessian_ = std::make_unique<GatheredHessian>(
      rows, coordinates.outputs(),
      ridge_columns(kept_design_->gathers(kept_design_->shift_argument(kept_shifts_), width_),
                    coordinates, ridge, kept_));
  slacks_.resize(x.rows.count());
  const Gather narrow = x.rows.narrow();
  narrow.sum({}, [&](const Gather::Block& block) {
    narrow.multiply_squares(block.lines, inverse_ridge_.data(), &slacks_[block.lines.begin]);
  });
  kept_gradient_.resize(kept_.size() * width_);
  kept_step_.resize(kept_gradient_.size());
}

// Leaves curvature times the model's scores in the rows' spare table, and returns its totals.
Vector NewtonEquations::curve_scores(const Table& model) {
  const Gather& by_rows = rows_.x().rows;
  const double* intercepts = &model[coordinates_.features() * width_];
  const auto curve = [&](const Gather::Block& block) {
    double* z = rows_.spare_table() + block.lines.begin * width_;
    by_rows.multiply(block.lines, model.data(), z);
    kernels().curve_rows(rows_.curvatures(block.lines), intercepts, z, block.sums);
  };
  return by_rows.sum({.sums = width_}, curve).sums;
}

// The eliminated columns are not centred. Their step starts as if the rows had no curvature, and
// the kept gradient is the one after that step.
void NewtonEquations::reduce_gradient(const Table& gradient, Table& step) {
  const Index last = coordinates_.features() * width_;
  rows_.x().columns.sum_evenly({}, [&](const Gather::Block& block) {
    for (Index j = block.lines.begin; j < block.lines.end; ++j) {
      const double mean = coordinates_.offset(j);
      for (Index k = 0, at = j * width_; k < width_; ++k, ++at)
        step[at] = -inverse_ridge_[j] * (gradient[at] + mean * gradient[last + k]);
    }
  });
  std::fill_n(&step[last], width_, 0.0);
  const Vector totals = curve_scores(step);

  const RidgeColumns& kept = hessian_->columns();
  kept.x.columns.sum({}, [&](const Gather::Block& block) {
    kept.x.columns.multiply(block.lines, rows_.spare_table(),
                            &kept_gradient_[block.lines.begin * width_]);
    for (Index j = block.lines.begin; j < block.lines.end; ++j) {
      for (Index k = 0; k < width_; ++k)
        kept_gradient_[j * width_ + k] +=
            gradient[kept_[j] * width_ + k] - kept.means[j] * totals[k];
    }
  });
  for (Index k = 0; k < width_; ++k)
    kept_gradient_[kept.x.columns.count() * width_ + k] = gradient[last + k] + totals[k];
}

void NewtonEquations::complete_step(Table& step) {
  for_each_chunk(partition_by_cost(std::ssize(kept_), 8 + width_), [&](Range chunk) {
    for (Index j = chunk.begin; j < chunk.end; ++j) {
      for (Index k = 0; k < width_; ++k) step[kept_[j] * width_ + k] = kept_step_[j * width_ + k];
    }
  });
  curve_scores(step);
  const Gather& by_columns = rows_.x().columns;
  by_columns.sum({.scratch_tables = 1}, [&](const Gather::Block& block) {
    by_columns.multiply(block.lines, rows_.spare_table(), block.scratch);
    const double* products = block.scratch;
    for (Index j = block.lines.begin; j < block.lines.end; ++j, products += width_) {
      for (Index k = 0; k < width_; ++k) step[j * width_ + k] -= inverse_ridge_[j] * products[k];
    }
  });
}

NewtonStep NewtonEquations::find_step(const Table& gradient, const CgLimits& limits, Table& step) {
  if (kept_.empty()) return hessian_->find_step(gradient, limits, step);
  rows_.relax_curvatures(slacks_);
  reduce_gradient(gradient, step);
  const NewtonStep outcome = hessian_->find_step(kept_gradient_, limits, kept_step_);
  complete_step(step);
  return outcome;
}

}  // namespace fastfit
