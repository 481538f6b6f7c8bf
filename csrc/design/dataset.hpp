// X with its targets and weights, read as the one table [X | 1 | targets].
#pragma once

#include <vector>

#include "design/design.hpp"
#include "design/shape.hpp"

namespace fastfit {

// Rows of a packed block: three strips of them fill three quarters of the first-level cache.
constexpr Index kPanelRows = 128;

// Column j is read as (x − shift[j])·scale[j]. Scales are powers of two, so they round nothing.
// Both are padded, and leave the column of ones as it is.
struct Scaling {
  Vector shift;
  Vector scale;
  std::vector<char> shiftable;

  Scaling() = default;
  explicit Scaling(Index width)
      : shift(padded(width)), scale(padded(width), 1.0), shiftable(width) {}
};

// Storage for a packed block.
class Panel {
 public:
  // Packing may write whole vectors of rows past the last. The odd count spreads strips over cache
  // sets.
  Panel(Index rows, Index cols)
      : strip_stride_((padded(rows) + kStrip + 1) * kStrip),
        data_(strip_stride_, ceil_div(cols, kStrip)) {}

  Strips view(Index rows, Range cols) {
    return {data_.data() + cols.begin / kStrip * strip_stride_, strip_stride_, rows, cols.size()};
  }

 private:
  Index strip_stride_;
  Matrix data_;
};

struct Dataset : Shape {
  // Keeps a reference to the design.
  Dataset(const Design& design, std::vector<Column> columns, Weights row_weights,
          bool has_intercept);

  const Design& x;
  std::vector<Column> targets;
  Weights weights;

  // √weight of these rows in `scratch`, or null without weights.
  const double* root_weights(Range rows, double* scratch) const;

  // These rows of the ones or of a target, in place or in `scratch`.
  const double* read_beside_x(Index col, Range rows, double* scratch) const;

  // Packs scaled columns, each row times its row_scale, which may be null.
  void pack(Range rows, Range cols, const Scaling& scaling, const double* row_scale,
            Strips out) const;

  void add_spans(Range rows, std::vector<Span>& spans) const;
};

}  // namespace fastfit
