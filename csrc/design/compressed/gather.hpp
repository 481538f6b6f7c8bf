// Products with a compressed matrix that only gather. Each line of a result is summed by one task,
// so there can be many tasks, none holds a vector of its own, and their number changes no bit.
//
// A table has a row for each row or column of X, with the values of all outputs side by side. One
// read of an entry of X then serves them all.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "linalg/matrix.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// The length of a table's rows. Beyond the outputs they hold zeros.
constexpr Index interleaved_width(Index outputs) {
  return outputs == 1 ? 1 : round_up(outputs, kInterleaveUnit);
}

// The rows of X, or its columns. A view: the design owns the memory.
class Gather {
 public:
  Gather(CompressedLines lines, Index width);

  Index count() const { return lines_.count; }
  Index width() const { return width_; }
  Index entries(Range lines) const { return lines_.starts[lines.end] - lines_.starts[lines.begin]; }

  CompressedLines part(Range lines) const;
  // The same lines, for tables of one value a row.
  Gather narrow() const { return {lines_, 1}; }

  // The most lines that a visit gets. Their rows of a table fit the first-level cache.
  Index block_lines() const { return block_lines_; }

  // out = these lines·table, and the same with the squares of their values.
  void multiply(Range lines, const double* table, double* out) const;
  void multiply_squares(Range lines, const double* table, double* out) const;

  // What the visits of a pass need.
  struct Needs {
    Index sums = 0;
    Index scratch_tables = 0;  // Of block_lines() rows each.
    double value_time = 1;     // Nanoseconds for each value of a line's row, beside any product.
  };
  // All but the lines belong to the task. The scratch is unwritten, and the rest starts as zeros.
  struct Block {
    Range lines;
    double* sums;
    double& largest;
    double* scratch;
  };
  struct Totals {
    Vector sums;
    double largest = 0;
  };
  using Visit = std::function<void(const Block&)>;

  // Visits all lines on all threads, in tasks that have about equal shares of a product.
  Totals sum(const Needs& needs, const Visit& visit) const;

  // The lines of its visits, in order.
  std::vector<Range> blocks() const;
  // As sum(), for work that reads no entries, and so is the same for each line.
  Totals sum_evenly(const Needs& needs, const Visit& visit) const;

 private:
  Totals sum_tasks(std::span<const Index> cuts, const Needs& needs, const Visit& visit) const;

  CompressedLines lines_;
  Index width_;
  Index block_lines_;
  std::vector<Index> cuts_;  // Where each task begins, and then the end.
};

struct Gathers {
  Gather rows;     // (X − shift)·table
  Gather columns;  // (X − shift)ᵀ·table
};

}  // namespace fastfit
