#include "design/products.hpp"

#include <algorithm>

namespace fastfit {

Vector multiply(const Design& x, const Vector& shift, std::span<const double> w) {
  const Shift shifts = x.shift_argument(shift);
  Vector z(padded(x.rows()));
  for_each_chunk(partition_by_cost(x.rows(), x.row_cost(), x.block_rows()), [&](Range chunk) {
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      x.multiply(rows, shifts, {w.data(), 0, 1}, {&z[rows.begin], 0, 1}, Ahead::whole);
    });
  });
  std::fill(z.begin() + x.rows(), z.end(), 0.0);
  return z;
}

Vector project(const Design& x, const Vector& shift, const Vector& d) {
  Vector g(padded(x.cols()));
  x.project_all(x.shift_argument(shift), {d.data(), 0, 1}, {g.data(), 0, 1});
  return g;
}

}  // namespace fastfit
