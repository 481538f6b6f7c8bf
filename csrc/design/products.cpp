#include "design/products.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "design/sparse_design.hpp"

namespace fastfit {
namespace {

void project_by_columns(const SparseDesign& x, const double* shift, VectorSet<const double> d,
                        VectorSet<double> g) {
  const SparseDesign& columns = x.transposed();
  const CompressedView arrays = columns.arrays();
  Buffer<double> strip(x.rows() * kStrip);
  for_each_block({0, d.count}, kStrip, [&](Range vectors) {
    for_each_chunk(partition_by_cost(x.rows(), 4 * kStrip), [&](Range rows) {
      for (Index i = rows.begin; i < rows.end; ++i) {
        for (Index k = 0; k < kStrip; ++k)
          strip[i * kStrip + k] =
              k < vectors.size() ? d.data[(vectors.begin + k) * d.stride + i] : 0;
      }
    });
    for_each_chunk(partition_by_cost(x.cols(), kStrip * columns.row_cost()), [&](Range cols) {
      kernels().project_compressed(
          {arrays.starts + cols.begin, arrays.indices, arrays.values, cols.size()},
          shift ? shift + cols.begin : nullptr, strip.data(),
          {g.data + vectors.begin * g.stride + cols.begin, g.stride, vectors.size()});
    });
  });
}

}  // namespace

Partition row_chunks(const Design& x, Index outputs, Index extra) {
  const Index cost = (x.row_cost() + extra) * ceil_div(outputs, 2);
  const Index least = std::max(x.block_rows(), (x.sparse() ? 4 : 64) * x.cols() / x.row_cost());
  // A few long chunks share out best if their number is a power of two.
  const Index most = x.rows() / std::max(least, partition_by_cost(x.rows(), cost).chunk_size);
  const auto count = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(most) | 1));
  return {x.rows(), round_up(ceil_div(x.rows(), count), x.block_rows())};
}

Vector multiply(const Design& x, const Vector& shift, std::span<const double> w) {
  const double* shifts = x.shift_argument(shift);
  Vector z(padded(x.rows()));
  for_each_chunk(row_chunks(x), [&](Range chunk) {
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      x.multiply(rows, shifts, {w.data(), 0, 1}, {&z[rows.begin], 0, 1}, Ahead::whole);
    });
  });
  std::fill(z.begin() + x.rows(), z.end(), 0.0);
  return z;
}

void project(const Design& x, const Vector& shift, VectorSet<const double> d, VectorSet<double> g) {
  const auto add_rows = [&](const Design& part, const double* shifts, Range chunk,
                            VectorSet<const double> from, VectorSet<double> to) {
    for_each_block(chunk, part.block_rows(), [&](Range rows) {
      part.project(rows, shifts, {from.data + rows.begin, from.stride, from.count}, to,
                   Ahead::whole);
    });
  };
  const double* shifts = x.shift_argument(shift);
  if (x.sparse() && d.count > 1) return project_by_columns(*x.sparse(), shifts, d, g);
  if (!x.sparse() && x.cols() > std::max<Index>(x.rows(), 1024)) {  // Threads take columns.
    return for_each_chunk({x.cols(), 512}, [&](Range cols) {
      std::vector<Index> columns(cols.size());
      std::iota(columns.begin(), columns.end(), cols.begin);
      add_rows(*x.select(columns), shifts + cols.begin, {0, x.rows()}, d,
               {g.data + cols.begin, g.stride, g.count});
    });
  }
  const Index stride = padded(x.cols());
  const auto sum_chunk = [&](Range chunk) {
    Vector sums(stride * d.count);
    add_rows(x, shifts, chunk, d, {sums.data(), stride, d.count});
    return sums;
  };
  const Vector sums =
      reduce_chunks(row_chunks(x, d.count), sum_chunk, [](Vector& total, const Vector& part) {
        kernels().axpy(1, part.data(), total.data(), std::ssize(part));
      });
  for (Index k = 0; k < d.count; ++k)
    kernels().axpy(1, &sums[k * stride], g.data + k * g.stride, x.cols());
}

Vector project(const Design& x, const Vector& shift, const Vector& d) {
  Vector g(padded(x.cols()));
  project(x, shift, {d.data(), 0, 1}, {g.data(), 0, 1});
  return g;
}

}  // namespace fastfit
