#include "design/products.hpp"

#include <algorithm>
#include <bit>

namespace fastfit {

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

Vector project(const Design& x, const Vector& shift, const Vector& d) {
  const double* shifts = x.shift_argument(shift);
  const auto sum_chunk = [&](Range chunk) {
    Vector g(padded(x.cols()));
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      x.project(rows, shifts, {&d[rows.begin], 0, 1}, {g.data(), 0, 1}, Ahead::whole);
    });
    return g;
  };
  return reduce_chunks(row_chunks(x), sum_chunk, [](Vector& total, const Vector& part) {
    kernels().axpy(1, part.data(), total.data(), std::ssize(part));
  });
}

}  // namespace fastfit
