// X, whatever its type and layout, by blocks of rows. A design is a view: the caller owns the
// memory.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "design/column.hpp"
#include "runtime/memory.hpp"

namespace fastfit {

// The most rows that one call may ask for.
constexpr Index kMaxBlockRows = 512;

inline double& cell(const Strips& strips, Index row, Index col) {
  return strips.data[col / kStrip * strips.strip_stride + row * kStrip + col % kStrip];
}

class SparseDesign;

class Design {
 public:
  Design(Index rows, Index cols) : rows_(rows), cols_(cols) {}
  virtual ~Design() = default;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }

  // Null for a dense design.
  virtual const SparseDesign* sparse() const { return nullptr; }

  // Null unless X is stored as separate columns.
  virtual const Column* column(Index /*col*/) const { return nullptr; }

  // Values stored in an average row.
  virtual Index row_cost() const { return cols_; }

  // What to pass to multiply() and project() for this shift; find it once a pass.
  virtual const double* shift_argument(const Vector& shift) const { return shift.data(); }

  // The relative precision in which a column is stored.
  virtual double epsilon(Index col) const = 0;

  // Rows a block should have for multiply() and project() to find it still in cache.
  virtual Index block_rows() const = 0;

  // Writes the transformed block to `out`. cols.begin is a multiple of kStrip; the transform and
  // `out` start at the block's corner. Lanes past the last column are left undefined.
  virtual void pack(Range rows, Range cols, Transform transform, Strips out) const = 0;

  // Adds the transformed rows to the totals. The transform's row_scale starts at the first of them.
  virtual void summarize(Range rows, Transform transform, ColumnTotals totals) const = 0;

  // z_k += (X[rows] − shift)·w_k. All vectors are padded. Only with Ahead::whole is every value
  // sure to be read, so that a NaN shows: a solver's passes may skip the columns that w leaves out.
  virtual void multiply(Range rows, const double* shift, VectorSet<const double> w,
                        VectorSet<double> z, Ahead ahead) const = 0;

  // g_k += (X[rows] − shift)ᵀ·d_k. All vectors are padded.
  virtual void project(Range rows, const double* shift, VectorSet<const double> d,
                       VectorSet<double> g, Ahead ahead) const = 0;

  // Some of the columns, ascending, to be read many times: a view where the layout allows, and
  // otherwise a copy.
  virtual std::unique_ptr<Design> select(std::span<const Index> columns) const = 0;

  // The same, to be read once or twice: never a copy of a dense X.
  virtual std::unique_ptr<Design> view(std::span<const Index> columns) const {
    return select(columns);
  }

  // Appends the memory that holds these rows, for prefetching.
  virtual void add_spans(Range rows, std::vector<Span>& spans) const = 0;

 private:
  Index rows_;
  Index cols_;
};

}  // namespace fastfit
