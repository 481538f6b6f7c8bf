#include "design/columns/curve.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kMostRows = 512;

// The two factors of some rows, with their levels from column 0 on.
struct SplitRows {
  SplitRows(const Curve& curve, Range rows, const double* shift)
      : indicators{codes, nullptr, 0, curve.segments, rows.size()},
        fractions{codes, values, 0, curve.segments, rows.size()} {
    curve.split(rows, shift, nullptr, codes, values);
  }

  alignas(64) std::int32_t codes[kMostRows];
  alignas(64) double values[kMostRows];
  LevelBlock indicators;
  LevelBlock fractions;
};

}  // namespace

void Curve::split(Range rows, const double* shift, const double* scale, std::int32_t* codes,
                  double* fractions) const {
  kernels().split_positions(positions + rows.begin, rows.size(), segments,
                            shift ? shift + first : nullptr, scale ? scale + first : nullptr, codes,
                            fractions);
}

void Curve::add_other_segments(const double* by_segment, const double* shift, const double* scale,
                               double* sums) const {
  const auto unit = [&](Index j) { return scale ? scale[first + j] : 1.0; };
  double earlier = 0;
  for (Index j = 0; j < segments; ++j) {
    sums[j] -= earlier * shift[first + j] * unit(j);
    earlier += by_segment[j];
  }
  double later = 0;
  for (Index j = segments - 1; j >= 0; --j) {
    sums[j] += later * (1 - shift[first + j]) * unit(j);
    later += by_segment[j];
  }
}

void Curve::multiply(Range rows, const double* shift, const double* w, double* z) const {
  Vector of_others(segments);
  double earlier = 0;
  double later = 0;
  for (Index j = 0, back = segments - 1; j < segments; ++j, --back) {
    of_others[j] += earlier;
    of_others[back] -= later;
    earlier += w[first + j] * (1 - shift[first + j]);
    later += w[first + back] * shift[first + back];
  }
  const SplitRows block(*this, rows, shift);
  kernels().multiply_levels(block.indicators, of_others.data(), z);
  kernels().multiply_levels(block.fractions, w + first, z);
}

void Curve::project(Range rows, const double* shift, const double* d, double* g) const {
  const SplitRows block(*this, rows, shift);
  LevelBlock both[] = {block.indicators, block.fractions};
  both[1].first = segments;
  Vector sums(2 * segments);
  kernels().project_levels(both, 2, d, sums.data());
  add_other_segments(sums.data(), shift, nullptr, g + first);
  kernels().axpy(1, &sums[segments], g + first, segments);
}

void Curve::summarize(Range rows, Transform transform, ColumnTotals totals) const {
  SplitRows block(*this, rows, nullptr);
  block.fractions.first = first;
  kernels().summarize_levels(block.fractions, transform, totals);
  Vector weights(segments);
  Vector roots(segments);  // The largest of each segment.
  for (Index i = 0; i < rows.size(); ++i) {
    const double root = transform.row_scale ? transform.row_scale[i] : 1;
    weights[block.codes[i]] += root * root;
    roots[block.codes[i]] = std::max(roots[block.codes[i]], root);
  }
  for (const bool are_later : {false, true}) {
    double weight = 0;
    double root = 0;
    for (Index k = 0; k < segments; ++k) {
      const Index segment = are_later ? segments - 1 - k : k;
      const Index j = first + segment;
      const double value = ((are_later ? 1 : 0) - transform.shift[j]) * transform.scale[j];
      totals.sums[j] += weight * value;
      totals.squares[j] += weight * value * value;
      totals.largest[j] = std::max(totals.largest[j], root * std::abs(value));
      weight += weights[segment];
      root = std::max(root, roots[segment]);
    }
  }
}

void find_positions(const Column& values, std::span<const double> knots, bool whole,
                    double* positions) {
  for_each_chunk(partition_by_cost(values.size, 4, kMostRows), [&](Range chunk) {
    for_each_block(chunk, kMostRows, [&](Range rows) {
      double scratch[kMostRows];
      kernels().find_positions(values.read(rows, scratch), rows.size(), knots.data(),
                               std::ssize(knots) - 1, whole, positions + rows.begin);
    });
  });
}

}  // namespace fastfit
