// X, whatever its type and layout, by blocks of rows. A design is a view: the caller owns the
// memory.
#pragma once

#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "design/columns/column.hpp"
#include "design/columns/factor.hpp"
#include "design/columns/taken_values.hpp"
#include "design/columns/weighted_columns.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// The most rows that one call may ask for.
constexpr Index kMaxBlockRows = 512;

inline double& cell(const Strips& strips, Index row, Index col) {
  return strips.data[col / kStrip * strips.strip_stride + row * kStrip + col % kStrip];
}

// What a method may spend that handles every cell of X, stored or not. Storage that holds every
// cell anyway sets no limit.
struct CellLimits {
  static constexpr double kNone = std::numeric_limits<double>::infinity();

  double gram_columns = kNone;
  double row_product_work = kNone;  // Multiply-adds, for the products of all pairs of rows.
  double qr_work = kNone;           // Multiply-adds, for a QR factor of the columns.
  double whole_copy = kNone;        // Cells, in a copy of all of X.
  double row_subsets = kNone;  // Cells of an X whose subsets of rows get dense copies or moments.
};

// What is taken off each column. Columns with unstored zeros seldom have a shift, and looking it up
// would slow their products.
struct Shift {
  const double* values;
  bool of_sparse_columns = true;  // Otherwise theirs are all zero.
};

struct Gathers;
struct GramPass;
struct Scaling;
struct SparseGram;

// A storage must define the pure methods. The others have defaults that suit dense storage.
class Design {
 public:
  Design(Index rows, Index cols) : rows_(rows), cols_(cols) {}
  virtual ~Design() = default;

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }

  // Values stored in an average row.
  virtual Index row_cost() const { return cols_; }

  // Nanoseconds a row on one core: for multiply() and project() together, and for gram().
  virtual double product_time(Index outputs) const;
  virtual double gram_time() const;

  virtual CellLimits cell_limits() const { return {}; }

  // Chunks for a pass that sums a vector as long as a row for each output: enough rows that merging
  // them is cheap. `extra` is the other work on a row and output, in values read.
  Partition row_chunks(Index outputs = 1, Index extra = 2) const;

  // For each column, whether a shift may be taken off it in the rows that have weight.
  virtual std::vector<char> shiftable_columns(const Weights& /*weights*/) const {
    return std::vector<char>(cols_, 1);
  }

  // What to pass to multiply() and project() for this shift; find it once a pass.
  virtual Shift shift_argument(const Vector& shift) const { return {shift.data()}; }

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
  virtual void multiply(Range rows, Shift shift, VectorSet<const double> w, VectorSet<double> z,
                        Ahead ahead) const = 0;

  // g_k += (X[rows] − shift)ᵀ·d_k. All vectors are padded.
  virtual void project(Range rows, Shift shift, VectorSet<const double> d, VectorSet<double> g,
                       Ahead ahead) const = 0;

  // project() over all rows, on all threads.
  virtual void project_all(Shift shift, VectorSet<const double> d, VectorSet<double> g) const;

  // Whether the storage has gathers(): products by rows and by columns, with tables of this width.
  // The design and the shift must outlive them.
  virtual bool can_gather() const { return false; }
  virtual Gathers gathers(Shift shift, Index width) const;

  // What gram_matrix() returns, for a pass whose dataset has this X.
  virtual Matrix gram(const GramPass& pass) const;

  // The runs of columns that are known to share no row.
  virtual std::span<const Factor> factors() const { return {}; }

  // A copy that stores such runs as factors, if X mostly consists of them, and otherwise null.
  virtual std::unique_ptr<Design> with_factors() const { return nullptr; }

  // The Gram matrix of the scaled [X | 1] with a weight for each row, less the zeros between
  // levels. The design must outlive it.
  virtual SparseGram sparse_gram(const Scaling& scaling, const Vector& weights) const;

  // The transform's row_scale covers all the rows. The design must outlive the result.
  virtual WeightedColumns weighted_columns(Transform transform) const;

  // Some of the columns, ascending, to be read many times: a view where the layout allows, and
  // otherwise a copy.
  virtual std::unique_ptr<Design> select(std::span<const Index> columns) const = 0;

  // The same, to be read once or twice: never a copy of a dense X.
  virtual std::unique_ptr<Design> view(std::span<const Index> columns) const {
    return select(columns);
  }

  // A copy of at least one row, in the order listed and in this storage.
  virtual std::unique_ptr<Design> take(RowList rows) const = 0;

  // Appends the memory that holds these rows, for prefetching.
  virtual void add_spans(Range rows, std::vector<Span>& spans) const = 0;

 protected:
  // Each chunk of rows sums vectors of its own.
  void project_by_rows(Shift shift, VectorSet<const double> d, VectorSet<double> g) const;

  // A chunk of rows stores at least this many times the values of the vector that it sums.
  virtual Index least_chunk_ratio() const { return 64; }

 private:
  Index rows_;
  Index cols_;
};

}  // namespace fastfit
