#include "linalg/svd.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "runtime/blas.hpp"

namespace fastfit {
namespace {

Svd decompose(Matrix& a, bool with_vectors) {
  const Index count = std::min(a.rows(), a.cols());
  // LAPACK works out the size of its work array, about this, in integers that would wrap around.
  blas_int(with_vectors ? 4 * count * count + 7 * count
                        : 3 * count + std::max({a.rows(), a.cols(), 7 * count}));
  Svd svd{Matrix(with_vectors ? a.rows() : 1, count), Vector(count),
          Matrix(count, with_vectors ? a.cols() : 1)};
  if (count == 0) return svd;
  const int rows = blas_int(a.rows());
  const int cols = blas_int(a.cols());
  const int vt_stride = blas_int(count);
  std::vector<int> integers(8 * count);
  Vector work(1);
  int info = 0;
  const auto call = [&](int work_size) {
    blas().dgesdd(with_vectors ? "S" : "N", &rows, &cols, a.data(), &rows, svd.values.data(),
                  svd.u.data(), &rows, svd.vt.data(), &vt_stride, work.data(), &work_size,
                  integers.data(), &info);
  };
  call(-1);
  work.resize(static_cast<Index>(work[0]));
  call(blas_int(std::ssize(work)));
  if (info != 0) throw std::runtime_error("LAPACK's singular value decomposition did not converge");
  return svd;
}

}  // namespace

Svd singular_value_decomposition(Matrix a) {
  return decompose(a, true);
}

Vector singular_values(Matrix a) {
  return decompose(a, false).values;
}

Vector to_eigenvectors(Matrix& a) {
  const Index count = a.cols();
  const int size = blas_int(count);
  const int work_size = blas_int(2 * count * count + 70 * count + 1);
  const int integer_count = blas_int(5 * count + 3);
  Vector values(count);
  Buffer<double> work(work_size);
  std::vector<int> integers(integer_count);
  int info = 0;
  blas().dsyevd("V", "U", &size, a.data(), &size, values.data(), work.data(), &work_size,
                integers.data(), &integer_count, &info);
  if (info != 0) throw std::runtime_error("LAPACK's eigenvalue decomposition did not converge");
  return values;
}

}  // namespace fastfit
