#include "model/curvature/class_blocks.hpp"

#include <utility>

#include "runtime/partition.hpp"

namespace fastfit {

ClassBlocks::ClassBlocks(std::vector<Matrix> blocks, std::span<const double> ridge)
    : factors_(std::move(blocks)), ridge_(ridge.begin(), ridge.end()) {
  parallel_for(std::ssize(factors_),
               [&](Index k) { factors_[k] = regularized_cholesky(factors_[k], 1e-13); });
}

// Returns the mean over the classes.
Vector ClassBlocks::remove_shared(std::span<double> v) const {
  const std::size_t stride = ridge_.size();
  Vector mean(stride);
  for (std::size_t first = 0; first < v.size(); first += stride)
    axpy(1.0 / std::ssize(factors_), v.subspan(first, stride), mean);
  for (std::size_t first = 0; first < v.size(); first += stride) axpy(-1, mean, v.subspan(first));
  return mean;
}

// What all classes share changes no probability, so its only curvature is the ridge.
void ClassBlocks::solve(std::span<double> v) const {
  const Index stride = std::ssize(ridge_);
  Vector shared = remove_shared(v);
  for_each_chunk(partition_by_cost(std::ssize(factors_), stride * stride), [&](Range classes) {
    for (Index k = classes.begin; k < classes.end; ++k)
      solve_normal(factors_[k], v.subspan(k * stride, stride));
  });
  remove_shared(v);
  // Under a slight ridge, that part of a gradient is mostly rounding.
  for (Index j = 0; j < stride; ++j) shared[j] = ridge_[j] > 1e-10 ? shared[j] / ridge_[j] : 0;
  for (Index k = 0; k < std::ssize(factors_); ++k) axpy(1, shared, v.subspan(k * stride));
}

}  // namespace fastfit
