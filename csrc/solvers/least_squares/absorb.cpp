#include "solvers/least_squares/absorb.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/interrupt.hpp"
#include "solvers/least_squares/row_equations.hpp"

namespace fastfit {

// Dependent levels need no search here: they change no residual.
bool absorb_factors(const Dataset& data, double* residuals) {
  constexpr Index kMostSteps = 30;
  const ColumnSummary summary = summarize_columns(data);
  RowEquations equations(data, summary);
  equations.set_alpha(0);
  const Vector no_slopes(padded(data.features()));
  bool all_settled = true;
  for (Index k = 0; k < data.target_count(); ++k) {
    const Index j = data.target(k);
    const double whole = summary.squares[j] + square(summary.scaled_mean(j)) * summary.weight;
    const double storage = 4 * type_epsilon(data.targets[k].values.type);
    const double noise = square(storage) * whole + 1e-22 * summary.squares[j];
    Vector left = equations.target(k);
    double squares = summary.squares[j];
    bool settled = squares <= noise;
    for (Index step = 0; !settled && step < kMostSteps; ++step) {
      check_interrupt();
      // As a rule the first solve is enough, and the second only shows that.
      const double tolerance = step == 0 ? 3e-9 : step == 1 ? 0.3 : 1e-4;
      const Vector descent = equations.descent(left, no_slopes);
      const Vector slopes = equations.solve(descent, tolerance);
      if (step > 0 && dot(descent, slopes) <= square(kAbsorbedError) * squares) {
        settled = true;
        break;
      }
      axpy(-1, equations.image(slopes), left);
      squares = equations.squares_of(left);
      settled = squares <= noise;
    }
    all_settled &= settled;
    const double unit = squares <= noise ? 0 : 1 / summary.scaling.scale[j];
    std::transform(left.begin(), left.begin() + data.rows(), residuals + k * data.rows(),
                   [unit](double value) { return value * unit; });
  }
  return all_settled;
}

}  // namespace fastfit
