#include "linalg/updated_cholesky.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/partition.hpp"

namespace fastfit {

void UpdatedCholesky::append(std::span<const double> above, double pivot) {
  if (size_ == r_.cols()) {
    Matrix larger(size_ * 3 / 2 + 24, size_ * 3 / 2 + 24);
    for (Index j = 0; j < size_; ++j) std::ranges::copy(r_.column(j).first(j + 1), &larger(0, j));
    r_ = std::move(larger);
  }
  std::ranges::copy(above, &r_(0, size_));
  r_(size_, size_) = std::sqrt(pivot);
  ++size_;
}

// The later columns move left, and Givens rotations clear what that puts below the diagonal. Each
// rotation waits on the one before, so several columns take them side by side.
void UpdatedCholesky::remove(Index position) {
  --size_;
  Vector cosines(size_);
  Vector sines(size_);
  const auto rotate = [&](Index i, Index j) {
    const double upper = r_(i, j);
    const double lower = r_(i + 1, j);
    r_(i, j) = cosines[i] * upper + sines[i] * lower;
    r_(i + 1, j) = cosines[i] * lower - sines[i] * upper;
  };
  for_each_block({position, size_}, 8, [&](Range cols) {
    for (Index j = cols.begin; j < cols.end; ++j) std::copy_n(&r_(0, j + 1), j + 2, &r_(0, j));
    for (Index i = position; i < cols.end; ++i) {
      if (i >= cols.begin) {
        const double length = std::sqrt(square(r_(i, i)) + square(r_(i + 1, i)));
        cosines[i] = r_(i, i) / length;
        sines[i] = r_(i + 1, i) / length;
      }
      for (Index j = std::max(i, cols.begin); j < cols.end; ++j) rotate(i, j);
    }
  });
}

}  // namespace fastfit
