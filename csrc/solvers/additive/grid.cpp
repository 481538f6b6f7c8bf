#include "solvers/additive/grid.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit::additive {

Axis::Axis(const Factor& factor, Index rows)
    : size_(factor.levels),
      codes_(factor.codes),
      values_(factor.values),
      spans_constant_(!values_ && *std::min_element(codes_, codes_ + rows) >= 0) {
  if (values_ && !std::isfinite(kernels().total(values_, rows))) throw NonFinite();
}

Axis::Axis(const Curve& curve, Index rows, std::span<const double> places) : positions_(rows) {
  if (std::ssize(places) != curve.segments + 1 || places.front() != 0 || !(places.back() >= 1) ||
      !std::ranges::is_sorted(places)) {
    throw std::invalid_argument("the places of a curve's knots must rise from 0");
  }
  size_ = static_cast<Index>(std::ceil(places.back())) + 1;
  for_each_chunk(partition_by_cost(rows, 8), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      if (std::isnan(curve.positions[i])) throw NonFinite();
      const Index segment = segment_of(curve.positions[i], curve.segments);
      const double rise = places[segment + 1] - places[segment];
      positions_[i] = static_cast<float>(places[segment] + curve.value(i, segment) * rise);
    }
  });
}

Stencil::Stencil(const Grid& grid) : values_(grid.diagonals(), grid.size()) {
  for (Index d = 0; d < grid.diagonals(); ++d) offsets_.push_back(grid.offset(d));
}

void Stencil::add_square(double weight, std::span<const Index> heights,
                         std::span<const double> entries) {
  for (Index a = 0; a < std::ssize(heights); ++a) {
    for (Index b = a; b < std::ssize(heights); ++b) {
      const auto found = std::ranges::find(offsets_, heights[b] - heights[a]);
      values_(found - offsets_.begin(), heights[a]) += weight * entries[a] * entries[b];
    }
  }
}

void Stencil::multiply(const double* x, double* out) const {
  kernels().multiply_diagonals({values_.data(), offsets_.data(), values_.rows(), size()}, x, out);
}

Vector Stencil::times(std::span<const double> x) const {
  Vector product(size());
  for_each_entry([&](Index i, Index j, double entry) {
    product[i] += entry * x[j];
    if (i != j) product[j] += entry * x[i];
  });
  return product;
}

BandFactor::BandFactor(const Stencil& a) : band_(a.width() + 1, a.size()) {
  a.for_each_entry([&](Index i, Index j, double entry) { band_(j - i, i) += entry; });
  kernels().factor_band(band_.data(), a.size(), a.width());
}

}  // namespace fastfit::additive
