#include "linalg/envelope.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/interrupt.hpp"

namespace fastfit {

Envelope::Envelope(std::vector<Index> first) : first_(std::move(first)), origins_(first_.size()) {
  Index size = 0;
  for (Index j = 0; j < std::ssize(first_); ++j) {
    origins_[j] = size - first_[j];  // Never negative, as each earlier column has an entry.
    size += j + 1 - first_[j];
  }
  values_.resize(size);
}

bool Envelope::factor() {
  for (Index j = 0; j < std::ssize(first_); ++j) {
    double* own = column(j);
    for (Index i = first_[j]; i <= j; ++i) {
      const Index from = std::max(first_[i], first_[j]);
      const double rest = own[i] - kernels().dot(column(i) + from, own + from, i - from);
      if (i == j && !(rest > 0)) return false;
      own[i] = i == j ? std::sqrt(rest) : rest / column(i)[i];
    }
    if (j % 256 == 0) check_interrupt();
  }
  return true;
}

void Envelope::solve(std::span<double> v) const {
  for (Index j = 0; j < std::ssize(first_); ++j) {
    const Index from = first_[j];
    v[j] = (v[j] - kernels().dot(column(j) + from, &v[from], j - from)) / column(j)[j];
  }
  for (Index j = std::ssize(first_) - 1; j >= 0; --j) {
    const Index from = first_[j];
    v[j] /= column(j)[j];
    kernels().axpy(-v[j], column(j) + from, &v[from], j - from);
  }
}

}  // namespace fastfit
