// A copy of a Gather's lines for many products that need only seven digits of X, as a Hessian's
// do. It has half the bytes, and sums kStrip lines side by side, so short lines waste no lanes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "design/compressed/gather.hpp"
#include "runtime/memory.hpp"

namespace fastfit {

class RoundedGather {
 public:
  // Nothing if a value is beyond a float's range, or the lines are too thin to gain. The gather has
  // a width of one, and its tables have `table_rows`.
  static std::optional<RoundedGather> of(const Gather& gather, Index table_rows);

  // As the gather's, for the lines of a block that its sum() visits.
  void multiply(Range lines, const double* table, double* out) const;

 private:
  struct Block {
    Range lines;
    std::vector<Slice> slices = {};
    Index first_step = 0;
  };

  std::vector<Block> blocks_;
  Buffer<SliceStep> steps_;
};

// The two products of a symmetric matrix such as XᵀX. Both read a rounded copy or neither does, so
// that it stays symmetric.
class QuickGathers {
 public:
  // Keeps a reference. The products are exact until make_copies(), and where no copy suits.
  explicit QuickGathers(const Gathers& exact) : exact_(exact) {}

  void make_copies();

  // For the lines of a block that the exact gather's sum() visits.
  void multiply_rows(Range rows, const double* table, double* out) const;
  void multiply_columns(Range columns, const double* table, double* out) const;

 private:
  const Gathers& exact_;
  std::optional<RoundedGather> rows_;
  std::optional<RoundedGather> columns_;
};

}  // namespace fastfit
