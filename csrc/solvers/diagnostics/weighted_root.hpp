// The root of the loss's Hessian on some columns, and what it shows of them: where each lies and
// how far it spreads among the rows that still have curvature, and how much of it is rounding.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "solvers/diagnostics/root_step.hpp"
#include "solvers/task.hpp"

namespace fastfit {

struct Rank {
  Index count;                   // Of the variables that the rows determine.
  std::vector<Index> dependent;  // The columns that take part in a dependency, ascending.
};

class WeightedRoot {
 public:
  // Keeps references. `columns` ascend. Rows of up to `least_curvature` are left out.
  WeightedRoot(const Problem& problem, const Shape& shape, const Vector& x,
               std::span<const Index> columns, double least_curvature = 0);

  const Matrix& matrix() const { return root_; }

  // The coordinates' summary, with the columns' means and standard deviations weighted by
  // curvature.
  const ColumnSummary& summary() const { return summary_; }

  // Whether the problem's coordinates are near enough to those that the root has all its digits.
  bool is_centred() const { return is_centred_; }

  // The free variables, intercepts first. `derivative_rms` is that of the point.
  std::vector<StepVariable> variables(double derivative_rms) const;

  Rank rank() const;

 private:
  void measure_column(Index position);

  const Coordinates& coordinates_;
  const Shape& shape_;
  std::span<const Index> columns_;
  Matrix root_;
  ColumnSummary summary_;
  bool is_centred_ = true;
};

// The root at x, once the coordinates have been centred on its rows. Replaces `owned` and x to do
// so.
WeightedRoot centred_root(const Task& task, std::unique_ptr<OwnedProblem>& owned, Vector& x,
                          std::span<const Index> columns, double least_curvature = 0);

}  // namespace fastfit
