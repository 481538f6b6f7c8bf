#include "design/passes/products.hpp"

#include <algorithm>

namespace fastfit {
namespace {

void multiply_all(const Design& x, Shift shift, VectorSet<const double> w, VectorSet<double> z) {
  const Partition chunks = partition_by_cost(x.rows(), x.row_cost() * w.count, x.block_rows());
  for_each_chunk(chunks, [&](Range chunk) {
    for_each_block(chunk, x.block_rows(), [&](Range rows) {
      x.multiply(rows, shift, w, {z.data + rows.begin, z.stride, z.count}, Ahead::whole);
    });
  });
  for (Index k = 0; k < z.count; ++k)
    std::fill_n(z.data + k * z.stride + x.rows(), padded(x.rows()) - x.rows(), 0.0);
}

}  // namespace

Vector multiply(const Design& x, const Vector& shift, std::span<const double> w) {
  Vector z(padded(x.rows()));
  multiply_all(x, x.shift_argument(shift), {w.data(), 0, 1}, {z.data(), 0, 1});
  return z;
}

Vector project(const Design& x, const Vector& shift, const Vector& d) {
  Vector g(padded(x.cols()));
  x.project_all(x.shift_argument(shift), {d.data(), 0, 1}, {g.data(), 0, 1});
  return g;
}

Matrix multiply(const Design& x, const Vector& shift, const Matrix& w) {
  Matrix z(padded(x.rows()), w.cols());
  multiply_all(x, x.shift_argument(shift), {w.data(), w.rows(), w.cols()},
               {z.data(), z.rows(), z.cols()});
  return z;
}

Matrix project(const Design& x, const Vector& shift, const Matrix& d) {
  Matrix g(padded(x.cols()), d.cols());
  x.project_all(x.shift_argument(shift), {d.data(), d.rows(), d.cols()},
                {g.data(), g.rows(), g.cols()});
  return g;
}

Vector row_of(const Design& x, Shift shift, Index row) {
  const double one[kStrip] = {1};
  Vector values(padded(x.cols()));
  x.project({row, row + 1}, shift, {one, 0, 1}, {values.data(), 0, 1}, Ahead::whole);
  return values;
}

}  // namespace fastfit
