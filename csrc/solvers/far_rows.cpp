#include "solvers/far_rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "design/products.hpp"

namespace fastfit {
namespace {

// Fits still reach their optimum where a column's usual steps are 1e-9 of its deviation, and fail
// to at 1e-14.
constexpr double kTinyStep = 1e-11;
constexpr Index kSampledRows = 12;

// For each column that mostly steps from one sampled row to the next by a tiny share of its
// deviation, the largest such step. Zero for the others.
Vector tiny_steps(const Design& x, const Coordinates& coordinates) {
  const Index samples = std::min(kSampledRows, x.rows());
  const Vector no_shift(padded(x.cols()));
  const double* shift = x.shift_argument(no_shift);
  const double one[kStrip] = {1};
  std::vector<int> votes(x.cols());
  Vector steps(x.cols());
  Vector last;
  for (Index k = 0; k < samples; ++k) {
    const Index i = k * x.rows() / samples;
    Vector row = no_shift;
    x.project({i, i + 1}, shift, {one, 0, 1}, {row.data(), 0, 1}, Ahead::whole);
    for (Index j = 0; k > 0 && j < x.cols(); ++j) {
      if (row[j] == last[j] || !coordinates.is_free(j)) continue;
      const double step = std::abs(row[j] - last[j]);
      const bool tiny = step < kTinyStep * coordinates.deviation(j);
      votes[j] += tiny ? 1 : -1;
      if (tiny) steps[j] = std::max(steps[j], step);
    }
    last = std::move(row);
  }
  for (Index j = 0; j < x.cols(); ++j) steps[j] *= votes[j] > 0;
  return steps;
}

// For each row, how far its second score lies under its first. With one output, the other is zero.
Vector score_gaps(const Design& x, const LinearModel& model) {
  const Index outputs = model.coef.cols();
  const Vector no_shift(padded(x.cols()));
  Vector first(x.rows(), outputs == 1 ? 0 : -INFINITY);
  Vector gaps(x.rows(), INFINITY);
  for (Index k = 0; k < outputs; ++k) {
    Vector coef = no_shift;
    std::ranges::copy(model.coef.column(k), coef.begin());
    const Vector z = multiply(x, no_shift, coef);
    for (Index i = 0; i < x.rows(); ++i) {
      const double lead = z[i] + model.intercept[k] - first[i];
      gaps[i] = lead > 0 ? lead : std::min(gaps[i], -lead);
      first[i] = std::max(first[i], z[i] + model.intercept[k]);
    }
  }
  return gaps;
}

}  // namespace

FarRows::FarRows(const Source& source, const Coordinates& coordinates, const LossTraits& loss)
    : x_(source.data().x), is_cross_entropy_(loss.is_cross_entropy) {
  if (source.digest()) return;
  const Weights& weights = source.data().weights;
  const Vector steps = tiny_steps(x_, coordinates);
  std::vector<int> far_variables;
  for (Index j = 0; j < x_.cols(); ++j) {
    if (steps[j] == 0) continue;
    far_variables.resize(x_.rows());
    Vector pick(padded(x_.cols()));
    pick[j] = 1;
    const Vector shifted = multiply(x_, coordinates.scaling().shift, pick);
    const double deviation = coordinates.deviation(j);
    for (Index i = 0; i < x_.rows(); ++i) {
      const bool counts = !weights || (*weights)[i] > 0;
      if (!counts || !(std::abs(shifted[i] - coordinates.offset(j)) > deviation)) continue;
      cells_.push_back({i, j, kTinyStep * deviation / steps[j]});
      far_variables[i] += loss.outputs > 1 ? 2 : 1;
    }
  }
  std::erase_if(cells_, [&](const Cell& far) { return far_variables[far.row] < 2; });
}

void FarRows::doubt(Fit& fit) const {
  if (cells_.empty() || !(fit.result.stop == Stop::converged || fit.separated)) return;
  const Vector gaps = is_cross_entropy_ ? score_gaps(x_, fit.model) : Vector(x_.rows());
  std::vector<Index> columns;
  for (const Cell& far : cells_) {
    // The root of the row's curvature is what it counts for in a step.
    if (far.excess * std::exp(-gaps[far.row] / 2) >= 1) columns.push_back(far.column);
  }
  if (columns.empty()) return;
  fit.separated = false;
  fit.result.stop = Stop::nearly_dependent;
  fit.result.unproven = sorted_union(std::move(columns), {});
}

}  // namespace fastfit
