// A piecewise linear curve as one position a row: its whole part is the code of the row's segment,
// and the rest is the fraction of the way along it. The curve has a column of X for each segment,
// which holds clip(position − segment, 0, 1), so that its coefficient is the segment's rise.
//
// Less its shift, such a column is constant in every other segment. So a product with the curve is
// two products with factors, the segments' indicators and their fractions, and some running sums.
#pragma once

#include <cstdint>
#include <span>

#include "design/columns/column.hpp"

namespace fastfit {

// NaN is in the first.
inline std::int32_t segment_of(double position, Index segments) {
  const auto last = static_cast<double>(segments - 1);
  const double above = position > 0 ? position : 0;
  return static_cast<std::int32_t>(above < last ? above : last);
}

// A view: the caller owns the memory. Shifts, scales, w and g are by column of X.
struct Curve {
  const double* positions;  // From 0 to `segments`. NaN goes into every result.
  Index first;
  Index segments;

  Range columns() const { return {first, first + segments}; }

  double value(Index row, Index segment) const {
    return std::clamp(positions[row] - static_cast<double>(segment), 0.0, 1.0);
  }

  // Writes the rows' padded codes, and (fraction − shift)·scale. Either of those may be null.
  void split(Range rows, const double* shift, const double* scale, std::int32_t* codes,
             double* fractions) const;

  // From a sum over each segment's rows, adds to each column's sum what the rows
  // of the other segments give it. The scale may be null.
  void add_other_segments(const double* by_segment, const double* shift, const double* scale,
                          double* sums) const;

  // As Design's, for up to 512 rows and one vector.
  void multiply(Range rows, const double* shift, const double* w, double* z) const;
  void project(Range rows, const double* shift, const double* d, double* g) const;
  void summarize(Range rows, Transform transform, ColumnTotals totals) const;
};

// Among at least two ascending knots. A value beyond the ends is at the end, and one that is not
// finite has the position NaN. A `whole` position is only the number of its segment.
void find_positions(const Column& values, std::span<const double> knots, bool whole,
                    double* positions);

}  // namespace fastfit
