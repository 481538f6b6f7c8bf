#include "solvers/additive/prior.hpp"

#include <algorithm>
#include <cmath>

namespace fastfit::additive {
namespace {

constexpr double kDifferences[3][3] = {{1}, {-1, 1}, {1, -2, 1}};

// Makes a sum of squared differences an integral over an axis of length 1, over the variance that
// a curve has if that integral is its penalty.
double unit(const Axis* axis, int order) {
  constexpr double kInverseVariances[] = {1, 6, 100};
  if (!axis || !axis->is_curve()) return 1;
  return std::pow(axis->size() - 1, 2 * order - 1) / kInverseVariances[order];
}

// The sum of the squared differences of these orders along the two axes.
Stencil differences(const Grid& grid, int outer_order, int inner_order) {
  Stencil penalty(grid);
  const double weight = unit(grid.outer.get(), outer_order) * unit(grid.inner.get(), inner_order);
  const Index width = grid.inner->size();
  std::vector<Index> heights;
  std::vector<double> entries;
  for (Index o = 0; o + outer_order < grid.outer_size(); ++o) {
    for (Index i = 0; i + inner_order < width; ++i) {
      heights.clear();
      entries.clear();
      for (int a = 0; a <= outer_order; ++a) {
        for (int b = 0; b <= inner_order; ++b) {
          heights.push_back((o + a) * width + i + b);
          entries.push_back(kDifferences[outer_order][a] * kDifferences[inner_order][b]);
        }
      }
      penalty.add_square(weight, heights, entries);
    }
  }
  return penalty;
}

}  // namespace

Prior::Prior(const Grid& grid, Vector line) : line_(std::move(line)), precision_(grid) {
  const auto add = [&](int outer_order, int inner_order, Pool pool) {
    penalties_.push_back(differences(grid, outer_order, inner_order));
    strengths.push_back({pool});
  };
  // A term of two heights or one has a single effect, as a line has.
  const bool is_line = grid.size() <= 2;
  if (!grid.outer && grid.inner->is_curve()) {
    add(0, 1, is_line ? Pool::lines : Pool::steps);
    // The intercept makes up for any constant, so this only makes the prior proper.
    penalties_[0].diagonal(0) *= 2;
    if (!is_line) add(0, 2, Pool::bends);
  } else {
    add(0, 0, is_line ? Pool::lines : Pool::none);
    if (grid.inner->is_curve()) add(0, 1, Pool::none);
    if (grid.is_surface()) add(1, 0, Pool::none);
    if (grid.is_surface()) add(1, 1, Pool::none);
  }
  if (!line_.empty()) strengths.push_back({Pool::lines});
}

void Prior::update() {
  // Beyond this ratio, a strong penalty's rounding would hide a weak one.
  constexpr double kMostRatio = 1e7;
  const auto own = std::span(strengths).first(penalties_.size());
  const double most = kMostRatio * std::ranges::min(own, {}, &Strength::value).value;
  std::ranges::fill(precision_.values(), 0.0);
  for (Index j = 0; j < std::ssize(own); ++j) {
    own[j].value = std::min(own[j].value, most);
    precision_.add(own[j].value, penalties_[j]);
  }
  root_ = BandFactor(precision_);
}

void Prior::multiply(const double* x, double* out) const {
  precision_.multiply(x, out);
  const Index slope = precision_.size() * kStrip;
  if (!line_.empty()) axpy(line_strength(), {x + slope, kStrip}, {out + slope, kStrip});
}

void Prior::draw(double* x) const {
  root_.solve_root(x);
  if (line_.empty()) return;
  scale_by(1 / std::sqrt(line_strength()), {x + precision_.size() * kStrip, kStrip});
}

void Prior::add_penalties(const double* x, std::span<ByLane> sums) const {
  const Index size = precision_.size();
  for (Index j = 0; j < std::ssize(strengths); ++j) {
    ByLane own = {};
    if (j < std::ssize(penalties_)) {
      Lanes product(kStrip, size);
      penalties_[j].multiply(x, product.data());
      kernels().dot_lanes(x, product.data(), size, own.data());
    } else {
      kernels().dot_lanes(x + size * kStrip, x + size * kStrip, 1, own.data());
    }
    axpy(strengths[j].value, own, sums[j]);
  }
}

}  // namespace fastfit::additive
