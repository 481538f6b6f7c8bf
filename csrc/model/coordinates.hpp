// The variables that solvers work in, so that no step or stopping test depends on X's units:
// z = y_shift + b + Σ v_j·(x_j − mean_j) / unit_j. A point holds [v, b] for each output in turn.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "design/passes/column_summary.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct LinearModel {
  Matrix coef;  // Features × outputs.
  Vector intercept;
};

// What the penalty asks of the coordinates. Each has an entry for every feature, or is empty.
struct PenaltyUnits {
  // A column's unit is √(variance + ridge_variance): a ridge penalty counts as spread, so that
  // every variable has about the same curvature.
  Vector ridge_variance;
  Vector scales = {};  // The penalty is on scale·coefficient.
};

class Coordinates {
 public:
  // A summary is shared where it can be, as it takes 32 bytes a column.
  Coordinates(const Shape& shape, std::shared_ptr<const ColumnSummary> summary, Index outputs,
              double y_shift, PenaltyUnits units = {});
  Coordinates(const Shape& shape, ColumnSummary summary, Index outputs, double y_shift,
              PenaltyUnits units = {})
      : Coordinates(shape, std::make_shared<const ColumnSummary>(std::move(summary)), outputs,
                    y_shift, std::move(units)) {}

  // Those of some of the columns, ascending. Their units() have no ridge_variance.
  Coordinates select(std::span<const Index> columns) const;

  Index features() const { return std::ssize(inverse_unit_); }
  Index outputs() const { return outputs_; }
  Index stride() const { return features() + 1; }
  Index size() const { return outputs_ * stride(); }

  const ColumnSummary& summary() const { return *summary_; }
  const Scaling& scaling() const { return summary_->scaling; }
  double y_shift() const { return y_shift_; }
  const PenaltyUnits& units() const { return units_; }
  bool has_intercept() const { return has_intercept_; }

  // Zero for a constant column, whose variable stays at zero.
  double inverse_unit(Index j) const { return inverse_unit_[j]; }
  // The scaled column's coefficient for a variable of one.
  double scaled_coefficient(Index j) const { return inverse_unit_[j] / scaling().scale[j]; }
  double standard_deviation(Index j) const { return summary_->standard_deviation(j); }
  // The variable times this is what the penalty is on.
  double penalty_unit(Index j) const {
    return inverse_unit_[j] * (units_.scales.empty() ? 1 : units_.scales[j]);
  }
  // The feature's position in X, before any select().
  Index original_column(Index j) const { return columns_.empty() ? j : columns_[j]; }
  // Above 1 where the ridge is most of the unit, up to a limit that rounding allows to be met.
  double unit_over_deviation(Index j) const { return unit_over_deviation_[j]; }
  // The column's mean less its shift.
  double offset(Index j) const { return offset_[j]; }
  double mean(Index j) const { return scaling().shift[j] + offset_[j]; }
  bool is_free(Index j) const { return j < features() ? inverse_unit_[j] > 0 : has_intercept_; }

  LinearModel to_model(std::span<const double> point) const;
  Vector from_model(const LinearModel& model) const;

  // A point of other coordinates on the same data, with no detour through X's own units, where a
  // large mean would round the intercept.
  Vector from_other(const Coordinates& other, std::span<const double> point) const;

  // The model on X − shift and y − y_shift, as Design::multiply takes it, with padded columns.
  LinearModel to_shifted(std::span<const double> point) const;

  // One output's gradient, from (X − shift)ᵀ·d and Σ d.
  void gradient_from(std::span<const double> products, double total, std::span<double> out) const;

  // Turns an upper Gram matrix of the scaled [X | 1] into that of the variables, in place.
  void transform_gram(Matrix& gram) const;

  // Turns rows of the scaled [X | 1], or combinations of them, into those of the variables. The
  // ones stay, with or without an intercept.
  void transform_rows(Matrix& rows) const;

  // What a step along the gradient in X's own units is in these.
  Vector own_units_step(std::span<const double> gradient) const;

 private:
  Coordinates() = default;

  std::shared_ptr<const ColumnSummary> summary_;
  Index outputs_ = 1;
  double y_shift_ = 0;
  bool has_intercept_ = false;
  PenaltyUnits units_;
  std::vector<Index> columns_;
  Vector inverse_unit_;
  Vector offset_;
  Vector unit_over_deviation_;
};

}  // namespace fastfit
