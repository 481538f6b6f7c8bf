#include "design/columns/curve.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kMostRows = 512;

// Calls visit(rows, their values, their counts of the edges that are at most those). All the rows
// of a block take each step of the bisection together, so no load waits for another.
template <class Visit>
void for_each_search(const Column& values, std::span<const double> edges, const Visit& visit) {
  const std::size_t places = std::bit_ceil(edges.size() + 1);
  Vector table(places, NAN);
  std::ranges::copy(edges, table.begin());
  for_each_chunk(partition_by_cost(values.size, 8, kMostRows), [&](Range chunk) {
    for_each_block(chunk, kMostRows, [&](Range rows) {
      double scratch[kMostRows];
      std::int32_t counts[kMostRows] = {};
      const double* x = values.read(rows, scratch);
      for (auto step = static_cast<std::int32_t>(places / 2); step > 0; step /= 2) {
        const double* last = table.data() + step - 1;
        for (Index i = 0; i < rows.size(); ++i) counts[i] += step * (x[i] >= last[counts[i]]);
      }
      visit(rows, x, counts);
    });
  });
}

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
  const double* own = positions + rows.begin;
  const Index count = rows.size();
  const Index most = segments;
  for (Index i = 0; i < count; ++i) {
    codes[i] = segment_of(own[i], most);
    fractions[i] = own[i] - codes[i];
  }
  if (!shift) return;
  shift += first;
  if (!scale) {
    for (Index i = 0; i < count; ++i) fractions[i] -= shift[codes[i]];
    return;
  }
  scale += first;
  for (Index i = 0; i < count; ++i)
    fractions[i] = (fractions[i] - shift[codes[i]]) * scale[codes[i]];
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

void find_positions(const Column& values, std::span<const double> knots, double* positions) {
  const auto place = [&](Range rows, const double* x, const std::int32_t* codes) {
    for (Index i = 0; i < rows.size(); ++i) {
      const double low = knots[codes[i]];
      const double fraction = (x[i] - low) / (knots[codes[i] + 1] - low);
      positions[rows.begin + i] = codes[i] + std::min(std::max(fraction, 0.0), 1.0) + 0 * x[i];
    }
  };
  for_each_search(values, knots.subspan(1, knots.size() - 2), place);
}

void count_edges(const Column& values, std::span<const double> edges, std::int32_t* counts) {
  for_each_search(values, edges, [&](Range rows, const double*, const std::int32_t* found) {
    std::copy_n(found, rows.size(), counts + rows.begin);
  });
}

}  // namespace fastfit
