#include "model/curvature/class_curvatures.hpp"

#include <algorithm>
#include <utility>

namespace fastfit {

ClassCurvatures::ClassCurvatures(std::vector<std::unique_ptr<Curvature>> blocks,
                                 std::span<const double> ridge)
    : blocks_(std::move(blocks)),
      classes_(std::ssize(blocks_)),
      stride_(std::ssize(ridge) / classes_),
      ridge_(mean_of(ridge)) {}

Vector ClassCurvatures::mean_of(std::span<const double> all) const {
  Vector mean(stride_);
  for (Index k = 0; k < classes_; ++k)
    axpy(1.0 / classes_, all.subspan(k * stride_, stride_), mean);
  return mean;
}

template <class ToOwn, class ToShared>
void ClassCurvatures::apply(const ToOwn& to_own, const ToShared& to_shared,
                            std::span<double> v) const {
  const Vector shared = mean_of(v);
  for (Index k = 0; k < classes_; ++k) {
    axpy(-1, shared, v.subspan(k * stride_, stride_));
    to_own(*blocks_[k], v.subspan(k * stride_, stride_));
  }
  Vector change = mean_of(v);
  for (Index j = 0; j < stride_; ++j) change[j] = to_shared(shared[j], ridge_[j]) - change[j];
  for (Index k = 0; k < classes_; ++k) axpy(1, change, v.subspan(k * stride_, stride_));
}

Vector ClassCurvatures::multiply(std::span<const double> v) const {
  Vector product(v.begin(), v.end());
  const auto multiply_own = [](const Curvature& block, std::span<double> own) {
    std::ranges::copy(block.multiply(own), own.begin());
  };
  apply(multiply_own, [](double shared, double ridge) { return shared * ridge; }, product);
  return product;
}

void ClassCurvatures::solve(std::span<double> v) const {
  // Under a far weaker ridge, the shared part of a gradient would be only its rounding.
  apply([](const Curvature& block, std::span<double> own) { block.solve(own); },
        [](double shared, double ridge) { return ridge > 1e-12 ? shared / ridge : 0; }, v);
}

}  // namespace fastfit
