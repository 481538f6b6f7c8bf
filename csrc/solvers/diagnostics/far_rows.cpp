#include "solvers/diagnostics/far_rows.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "design/passes/products.hpp"
#include "model/families/several_targets.hpp"

namespace fastfit {
namespace {

// Fits still reach their optimum where a column's usual steps are 1e-9 of its standard deviation,
// and fail to at 1e-14.
constexpr double kTinyStep = 1e-11;
constexpr Index kSampledRows = 12;

// For each column that mostly steps from one sampled row to the next by a tiny share of its
// standard deviation, the largest such step. Zero for the others.
Vector tiny_steps(const Design& x, const ColumnSummary& summary) {
  const Index samples = std::min(kSampledRows, x.rows());
  const Vector no_shift(padded(x.cols()));
  std::vector<int> tiny_over_large(x.cols());
  Vector steps(x.cols());
  Vector last;
  for (Index k = 0; k < samples; ++k) {
    Vector row = row_of(x, {no_shift.data(), false}, k * x.rows() / samples);
    for (Index j = 0; k > 0 && j < x.cols(); ++j) {
      if (row[j] == last[j] || !(summary.squares[j] > 0)) continue;
      const double step = std::abs(row[j] - last[j]);
      const bool tiny = step < kTinyStep * summary.standard_deviation(j);
      tiny_over_large[j] += tiny ? 1 : -1;
      if (tiny) steps[j] = std::max(steps[j], step);
    }
    last = std::move(row);
  }
  for (Index j = 0; j < x.cols(); ++j) steps[j] *= tiny_over_large[j] > 0;
  return steps;
}

}  // namespace

FarRows::FarRows(const Task& task, const ColumnSummary& summary)
    : data_(task.source.rows()), family_(task.family), loss_size_(task.loss.size) {
  if (data_ == nullptr) return;
  const Design& x = data_->x;
  const Vector steps = tiny_steps(x, summary);
  std::vector<int> far_variables;
  for (Index j = 0; j < x.cols(); ++j) {
    if (steps[j] == 0) continue;
    far_variables.resize(x.rows());
    Vector pick(padded(x.cols()));
    pick[j] = 1;
    const Vector shifted = multiply(x, summary.scaling.shift, pick);
    const double offset = summary.offset[j] / summary.scaling.scale[j];
    const double deviation = summary.standard_deviation(j);
    for (Index i = 0; i < x.rows(); ++i) {
      const bool counts = !data_->weights || (*data_->weights)[i] > 0;
      if (!counts || !(std::abs(shifted[i] - offset) > deviation)) continue;
      cells_.push_back({i, j, kTinyStep * deviation / steps[j]});
      far_variables[i] += has_classes(task.loss) ? 2 : 1;
    }
  }
  std::erase_if(cells_, [&](const Cell& far) { return far_variables[far.row] < 2; });
}

// Over the loss's size. With several outputs, the second largest probability stands for it.
double FarRows::curvature(Index row, const LinearModel& model) const {
  const Index outputs = model.coef.cols();
  const Vector no_shift(padded(data_->features()));
  const Vector x = row_of(data_->x, {no_shift.data(), false}, row);
  const double offset = data_->target_count() > 1 ? data_->targets[1][row] : 0;
  const double y[] = {data_->targets[0][row]};
  Matrix z(1, outputs);
  for (Index k = 0; k < outputs; ++k)
    z(0, k) = dot(model.coef.column(k), x) + model.intercept[k] + offset;
  const Matrix found = evaluate_rows(family_, y, z);
  Vector curvatures(outputs);
  for (Index k = 0; k < outputs; ++k) curvatures[k] = found(0, 1 + outputs + k);
  std::ranges::sort(curvatures, std::greater());
  return curvatures[outputs > 1 ? 1 : 0] / loss_size_;
}

void FarRows::mark_unproven(Fit& fit) const {
  if (fit.result.stop != Stop::converged && !fit.result.separated) return;
  std::vector<Index> columns;
  for (const Cell& far : cells_) {
    // The root of the row's curvature is what it counts for in a step.
    const double share = family_.traits.saturates ? std::sqrt(curvature(far.row, fit.model)) : 1;
    if (far.excess * share >= 1) columns.push_back(far.column);
  }
  if (columns.empty()) return;
  fit.result.separated = false;
  fit.result.stop = Stop::nearly_dependent;
  fit.result.unproven = sorted_union(std::move(columns), {});
}

}  // namespace fastfit
