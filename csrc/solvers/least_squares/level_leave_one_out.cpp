#include "solvers/least_squares/level_leave_one_out.hpp"

#include <cmath>
#include <stdexcept>
#include <string>

#include "moments/leverages.hpp"
#include "solvers/least_squares/level_least_squares.hpp"
#include "solvers/least_squares/row_equations.hpp"

namespace fastfit {
namespace {

// 1 − leverage of each row, or NaN where rounding leaves it under five digits.
Vector room_of_rows(RowEquations& equations) {
  const Dataset& data = equations.data();
  if (!equations.solver().factor_whole()) {
    throw std::invalid_argument(
        "leave-one-out takes at most " + std::to_string(kMostSchurColumns) +
        " features beside the levels of the largest category; pass cv=5, or pool rare levels");
  }
  const Leverages leverages(equations.solver(), data.x, equations.summary().scaling);
  Vector room(data.rows());
  for_each_chunk(partition_by_cost(data.rows(), 32 * data.x.row_cost(), kPanelRows),
                 [&](Range chunk) {
                   for_each_block(chunk, kPanelRows,
                                  [&](Range rows) { leverages.find(rows, &room[rows.begin]); });
                   for (Index i = chunk.begin; i < chunk.end; ++i) {
                     const double weight = equations.weights()[i];
                     room[i] = weight > 0 ? 1 - weight * room[i] : 1;
                     if (room[i] < 1e-7) room[i] = NAN;
                   }
                 });
  return room;
}

}  // namespace

LeaveOneOut leave_one_out_by_levels(const Dataset& data, const Vector& alphas,
                                    bool keep_residuals) {
  const ColumnSummary summary = summarize_columns(data);
  RowEquations equations(data, summary);
  const Index count = std::ssize(alphas);
  LeaveOneOut result{Vector(data.target_count() * count),
                     Matrix(keep_residuals ? data.rows() : 0, data.target_count() * count)};
  for (Index a = 0; a < count; ++a) {
    equations.set_alpha(alphas[a]);
    const Vector room = room_of_rows(equations);
    LevelLeastSquares solver(equations);
    for (Index t = 0; t < data.target_count(); ++t) {
      const LevelLeastSquares::Solution fit = solver.solve(t);
      Vector residuals = equations.target(t);
      axpy(-1, equations.image(fit.slopes), residuals);
      const double unit = fit.shortfall > 0 ? NAN : 1 / summary.scaling.scale[data.target(t)];
      for (Index i = 0; i < data.rows(); ++i) {
        const double weight = equations.weights()[i];
        residuals[i] = weight > 0 ? residuals[i] * std::sqrt(weight) * unit / room[i] : 0;
        if (keep_residuals) result.residuals(i, t * count + a) = residuals[i];
      }
      result.squares[t * count + a] = dot(residuals, residuals);
    }
  }
  return result;
}

}  // namespace fastfit
