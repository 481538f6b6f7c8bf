#include "design/dataset.hpp"

#include <algorithm>
#include <utility>

namespace fastfit {
namespace {

Vector epsilons_of(const Design& x) {
  Vector epsilons(x.cols());
  for (Index j = 0; j < x.cols(); ++j) epsilons[j] = x.epsilon(j);
  return epsilons;
}

}  // namespace

Dataset::Dataset(const Design& design, std::vector<Column> columns, Weights row_weights,
                 bool has_intercept)
    : Shape(design.rows(), epsilons_of(design), std::ssize(columns), has_intercept),
      x(design),
      targets(std::move(columns)),
      weights(row_weights) {
  for (const Factor& factor : x.factors())
    factors.push_back({factor.columns(), factor.values == nullptr});
}

const double* Dataset::root_weights(Range rows, double* scratch) const {
  if (!weights) return nullptr;
  kernels().square_roots(weights->read(rows, scratch), rows.size(), scratch);
  return scratch;
}

const double* Dataset::read_beside_x(Index col, Range rows, double* scratch) const {
  if (col > ones()) return targets[col - target(0)].read(rows, scratch);
  std::fill_n(scratch, rows.size(), 1.0);
  return scratch;
}

void Dataset::pack(Range rows, Range cols, const Scaling& scaling, const double* row_scale,
                   Strips out) const {
  if (cols.begin < x.cols()) {
    x.pack(rows, {cols.begin, std::min(cols.end, x.cols())},
           {&scaling.shift[cols.begin], &scaling.scale[cols.begin], row_scale}, out);
  }
  const Index count = rows.size();
  double scratch[kMaxBlockRows];
  for (Index col = std::max(cols.begin, ones()); col < cols.end; ++col) {
    double* to = &cell(out, 0, col - cols.begin);
    if (col == ones()) {
      for (Index i = 0; i < count; ++i) to[i * kStrip] = row_scale ? row_scale[i] : 1.0;
      continue;
    }
    const double* y = targets[col - target(0)].read(rows, scratch);
    const double shift = scaling.shift[col];
    const double scale = scaling.scale[col];
    for (Index i = 0; i < count; ++i) {
      to[i * kStrip] = (y[i] - shift) * (row_scale ? row_scale[i] : 1.0) * scale;
    }
  }
}

void Dataset::add_spans(Range rows, std::vector<Span>& spans) const {
  for (const Column& column : targets) spans.push_back(column.span(rows));
  if (weights) spans.push_back(weights->span(rows));
  x.add_spans(rows, spans);
}

}  // namespace fastfit
