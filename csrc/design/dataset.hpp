// X with its targets and weights, read as the one table [X | 1 | targets].
#pragma once

#include <vector>

#include "design/sparse_design.hpp"
#include "runtime/memory.hpp"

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
        data_(ceil_div(cols, kStrip) * strip_stride_) {}

  Strips view(Index rows, Range cols) {
    return {data_.data() + cols.begin / kStrip * strip_stride_, strip_stride_, rows, cols.size()};
  }

 private:
  Index strip_stride_;
  Vector data_;
};

struct Dataset {
  const Design& x;
  std::vector<Column> targets;
  Weights weights;
  bool centre;  // Whether the model has an intercept, so that columns may be shifted.

  Index rows() const { return x.rows(); }
  Index ones() const { return x.cols(); }
  Index target(Index k) const { return x.cols() + 1 + k; }
  Index width() const { return target(std::ssize(targets)); }

  // √weight of these rows in `scratch`, or null without weights.
  const double* root_weights(Range rows, double* scratch) const;

  // These rows of a column, in place or in `scratch`. One of X's must be stored separately.
  const double* read(Index col, Range rows, double* scratch) const;

  // Packs scaled columns, each row times its row_scale, which may be null.
  void pack(Range rows, Range cols, const Scaling& scaling, const double* row_scale,
            Strips out) const;

  void add_spans(Range rows, std::vector<Span>& spans) const;

  // Calls visit(column, value) over one row of a table whose X is `sparse`.
  template <class Visit>
  void for_each_stored(const SparseDesign& sparse, Index row, const Visit& visit) const {
    const auto [cols, values] = sparse.row(row);
    for (Index e = 0; e < std::ssize(cols); ++e) visit(cols[e], values[e]);
    visit(ones(), 1.0);
    for (Index k = 0; k < std::ssize(targets); ++k) visit(target(k), targets[k][row]);
  }
};

}  // namespace fastfit
