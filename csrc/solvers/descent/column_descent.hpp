// Coordinate descent on the columns themselves, for more variables than a Hessian can hold. It
// keeps the model's residual, and extrapolates its sweeps by Anderson's method. Classes take turns.
#pragma once

#include <vector>

#include "design/columns/weighted_columns.hpp"
#include "model/objectives/linear_objective.hpp"
#include "solvers/descent/descent_model.hpp"

namespace fastfit {

class ColumnDescent final : public DescentModel {
 public:
  // Keeps references.
  ColumnDescent(const Dataset& data, const Coordinates& coordinates, const Family& family);

  Vector minimize(const Penalty& penalty, const Point& from, bool renew, double accuracy,
                  Index rounds) override;

 private:
  // With the intercept solved for, the model is ½‖residual‖² − ½·total² / total_curvature_.
  struct State {
    Vector x;  // One output's slopes.
    Vector residual;
    double total;  // roots_·residual
  };

  void set_curvature(const Vector& curvature);
  double sweep(const SeparablePenalty& penalty, Index first, const std::vector<Index>& which,
               State& state) const;
  double value(const SeparablePenalty& penalty, Index first, const State& state) const;
  void extrapolate(const SeparablePenalty& penalty, Index first, std::vector<State>& recent,
                   State& state) const;
  void descend(const SeparablePenalty& penalty, Index first, double accuracy, Index rounds,
               State& state) const;

  const Dataset& data_;
  const Coordinates& coordinates_;
  LinearObjective objective_;
  WeightedColumns columns_;  // (x − shift) / unit, times roots_.
  Vector roots_;             // √curvature of each row.
  double total_curvature_ = 0;
  Vector means_;      // Of the columns, under the rows' curvatures; zero without an intercept.
  Vector curvature_;  // Of each variable, about that mean.
};

}  // namespace fastfit
