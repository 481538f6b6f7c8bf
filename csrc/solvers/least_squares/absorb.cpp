#include "solvers/least_squares/absorb.hpp"

#include <algorithm>
#include <vector>

#include "runtime/interrupt.hpp"
#include "solvers/least_squares/row_equations.hpp"

namespace fastfit {
namespace {

bool absorb_column(RowEquations& equations, Index k, double* residuals) {
  constexpr Index kMostSteps = 30;
  const Dataset& data = equations.data();
  const ColumnSummary& summary = equations.summary();
  const Vector no_slopes(padded(data.features()));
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
    settled = step > 0 && dot(descent, slopes) <= square(kAbsorbedError) * squares;
    if (settled) break;
    axpy(-1, equations.image(slopes), left);
    squares = equations.squares_of(left);
    settled = squares <= noise;
  }
  const double unit = squares <= noise ? 0 : 1 / summary.scaling.scale[j];
  for_each_chunk(partition_by_cost(data.rows(), 4), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) residuals[i] = left[i] * unit;
  });
  return settled;
}

}  // namespace

// Dependent levels need no search here: they change no residual.
bool absorb_factors(const Dataset& data, double* residuals) {
  const ColumnSummary summary = summarize_columns(data);
  RowEquations equations(data, summary);
  equations.set_alpha(0);
  std::vector<char> settled(data.target_count());
  const auto absorb = [&](Index k) {
    settled[k] = static_cast<char>(absorb_column(equations, k, residuals + k * data.rows()));
  };
  // Until the solver has a factor, each solve may change it. A long column has tasks of its own.
  constexpr Index kLongColumn = 1 << 18;
  Index next = 0;
  while (next < data.target_count() &&
         (!equations.solver().is_factored() || data.rows() > kLongColumn))
    absorb(next++);
  parallel_for(data.target_count() - next, [&](Index k) { absorb(next + k); });
  return std::ranges::count(settled, 0) == 0;
}

}  // namespace fastfit
