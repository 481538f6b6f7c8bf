#include "design/products.hpp"

namespace fastfit {

Partition row_chunks(const Design& x) {
  return partition_by_cost(x.rows(), x.cols() + 2,
                           std::max<Index>(x.block_rows(), 8 * kStrip) / kStrip * kStrip);
}

Vector multiply(const Design& x, const Vector& shift, const Vector& w) {
  Vector z(padded(x.rows()));
  for_each_chunk(row_chunks(x), [&](Range chunk) {
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      x.multiply(rows, shift.data(), {w.data(), 0, 1}, {&z[rows.begin], 0, 1});
    });
  });
  std::fill(z.begin() + x.rows(), z.end(), 0.0);
  return z;
}

Vector project(const Design& x, const Vector& shift, const Vector& d) {
  const auto sum_chunk = [&](Range chunk) {
    Vector g(padded(x.cols()));
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      x.project(rows, shift.data(), {&d[rows.begin], 0, 1}, {g.data(), 0, 1});
    });
    return g;
  };
  return reduce_chunks(row_chunks(x), sum_chunk, [](Vector& total, const Vector& part) {
    kernels().axpy(1, part.data(), total.data(), std::ssize(part));
  });
}

}  // namespace fastfit
