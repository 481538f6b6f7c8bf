#include "design/design.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "design/compressed/gather.hpp"
#include "design/passes/column_runs.hpp"
#include "design/passes/gram.hpp"
#include "design/passes/sparse_gram.hpp"

namespace fastfit {
namespace {

void project_chunk(const Design& x, Shift shift, Range chunk, VectorSet<const double> d,
                   VectorSet<double> g) {
  for_each_block(chunk, x.block_rows(), [&](Range rows) {
    x.project(rows, shift, {d.data + rows.begin, d.stride, d.count}, g, Ahead::whole);
  });
}

}  // namespace

// The rates are those of a Zen 4 core: 0.6 ns to read a value, and 45 multiply-adds a nanosecond.
double Design::product_time(Index outputs) const {
  return (0.45 + 0.15 * outputs) * row_cost();
}

double Design::gram_time() const {
  const auto width = static_cast<double>(padded(cols_ + 1));
  const double scattered = 0.6 * square(row_cost() + 4.0);
  return std::min(scattered, 0.5 * width + width * width / 45) + 3;
}

Partition Design::row_chunks(Index outputs, Index extra) const {
  const Index cost = (row_cost() + extra) * ceil_div(outputs, 2);
  const Index least = std::max(block_rows(), least_chunk_ratio() * cols_ / row_cost());
  // A few long chunks share out best if their number is a power of two.
  const Index most = rows_ / std::max(least, partition_by_cost(rows_, cost).chunk_size);
  const auto count = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(most) | 1));
  return {rows_, round_up(ceil_div(rows_, count), block_rows())};
}

void Design::project_by_rows(Shift shift, VectorSet<const double> d, VectorSet<double> g) const {
  const Index stride = padded(cols_);
  const auto sum_chunk = [&](Range chunk) {
    Vector sums(stride * d.count);
    project_chunk(*this, shift, chunk, d, {sums.data(), stride, d.count});
    return sums;
  };
  const Vector sums = reduce_chunks(row_chunks(d.count), sum_chunk, add_vector);
  for (Index k = 0; k < d.count; ++k)
    kernels().axpy(1, &sums[k * stride], g.data + k * g.stride, cols_);
}

void Design::project_all(Shift shift, VectorSet<const double> d, VectorSet<double> g) const {
  if (cols_ <= std::max<Index>(rows_, 1024)) return project_by_rows(shift, d, g);
  for_each_chunk(column_runs(*this), [&](Range cols) {  // Threads take columns.
    project_chunk(*select_run(*this, cols), {shift.values + cols.begin}, {0, rows_}, d,
                  {g.data + cols.begin, g.stride, g.count});
  });
}

Gathers Design::gathers(Shift /*shift*/, Index /*width*/) const {
  throw std::logic_error("this storage of X has no gathers");
}

Matrix Design::gram(const GramPass& pass) const {
  return packed_gram(pass);
}

SparseGram Design::sparse_gram(const Scaling& scaling, const Vector& weights) const {
  auto pattern = std::make_shared<GramPattern>();
  pattern->columns.resize(cols_ + 1);
  std::iota(pattern->columns.begin(), pattern->columns.end(), 0);
  pattern->corner = pattern->diagonal_from = cols_ + 1;
  pattern->starts.assign(1, 0);
  Matrix all = gram_matrix({*this, {}, std::nullopt, true}, scaling, {{0, rows_}}, weights.data());
  return {std::move(pattern), std::move(all)};
}

WeightedColumns Design::weighted_columns(Transform transform) const {
  const Index stride = padded(rows_);
  Vector values(stride * padded(cols_));
  for_each_chunk({cols_, 8 * kStrip}, [&](Range cols) {
    Panel panel(kPanelRows, cols.size());
    for_each_block({0, rows_}, kPanelRows, [&](Range rows) {
      const Strips strips = panel.view(rows.size(), {0, cols.size()});
      pack(rows, cols,
           {transform.shift + cols.begin, transform.scale + cols.begin,
            transform.row_scale + rows.begin},
           strips);
      kernels().unpack(strips, &values[cols.begin * stride + rows.begin], stride);
    });
  });
  std::vector<Index> starts(cols_ + 1);
  for (Index j = 0; j <= cols_; ++j) starts[j] = j * stride;
  return {std::move(starts), std::move(values), rows_, nullptr};
}

}  // namespace fastfit
