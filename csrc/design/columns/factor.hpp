// A category as codes: a column of X for each level, of which a row is in at most one. It is a
// view, and the caller owns the memory.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/columns/column.hpp"

namespace fastfit {

struct Factor {
  const std::int32_t* codes;  // Each row's level, or −1.
  const double* values;  // What each row holds there. Null for ones: the columns are indicators.
  Index first;           // The column of level 0.
  Index levels;

  Range columns() const { return {first, first + levels}; }
  double value(Index row) const { return values ? values[row] : 1; }

  LevelBlock block(Range rows) const {
    return {codes + rows.begin, values ? values + rows.begin : nullptr, first, levels, rows.size()};
  }

  // The block with values (value − shift)·scale, in `scratch`. Those are by column of X, and the
  // scale may be null.
  LevelBlock transformed(Range rows, const double* shift, const double* scale,
                         double* scratch) const;

  // Whether a level has a shift. As in sparse X, only one that all weighted rows are in may.
  bool is_shifted(const Vector& shift) const;

  // Whether its columns are ones as they stand, so that its products are counts of rows.
  bool is_counted(const Vector& shift) const { return !values && !is_shifted(shift); }

  // The level that all weighted rows are in, or −1.
  Index level_of_all(Index rows, const Weights& weights) const;
};

// Level j has the rows from starts[j] to starts[j + 1], ascending.
struct LevelRows {
  std::vector<std::int32_t> starts;
  Buffer<std::int32_t> rows;

  Index count() const { return std::ssize(starts) - 1; }
  Index size(Index level) const { return starts[level + 1] - starts[level]; }
  std::span<const std::int32_t> of(Index level) const {
    return std::span(rows).subspan(starts[level], size(level));
  }
};

LevelRows rows_by_level(const Factor& factor, Index rows);

// Throws std::invalid_argument for a code that is neither a level nor −1.
void check_codes(std::span<const std::int32_t> codes, Index levels);

}  // namespace fastfit
