// Sparse X in compressed rows, with ascending and distinct columns in each row.
//
// A shift is taken off the stored values alone, so only a column stored in every row that has
// weight may have one. Any other column has zeros, which keep its mean within √n standard
// deviations of zero.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

#include "design/compressed/compressed.hpp"
#include "design/compressed/gather.hpp"
#include "design/design.hpp"

namespace fastfit {

class SparseDesign final : public Design {
 public:
  struct Row {
    std::span<const std::int32_t> cols;
    const double* values;
  };

  // The caller owns the arrays. `transposed` is Xᵀ, if it has that; its rows may be unsorted.
  SparseDesign(Index rows, Index cols, CompressedView arrays, double epsilon,
               std::unique_ptr<SparseDesign> transposed = nullptr)
      : Design(rows, cols),
        starts_(arrays.starts),
        indices_(arrays.indices),
        values_(arrays.values),
        epsilon_(epsilon),
        transposed_(std::move(transposed)) {}

  CompressedView arrays() const { return {starts_, indices_, values_}; }

  // Xᵀ, whose rows are X's columns. Unless it was given, the first call makes a copy.
  const SparseDesign& transposed() const;

  Row row(Index i) const {
    return {{indices_ + starts_[i], indices_ + starts_[i + 1]}, values_ + starts_[i]};
  }

  Index row_cost() const override { return starts_[rows()] / rows() + 1; }
  double product_time(Index outputs) const override { return 1.5 * outputs * row_cost(); }
  CellLimits cell_limits() const override;
  std::vector<char> shiftable_columns(const Weights& weights) const override;
  double epsilon(Index /*col*/) const override { return epsilon_; }
  Index block_rows() const override { return kMaxBlockRows; }
  Shift shift_argument(const Vector& shift) const override;

  void pack(Range rows, Range cols, Transform transform, Strips out) const override;
  void summarize(Range rows, Transform transform, ColumnTotals totals) const override;
  void multiply(Range rows, Shift shift, VectorSet<const double> w, VectorSet<double> z,
                Ahead ahead) const override;
  void project(Range rows, Shift shift, VectorSet<const double> d, VectorSet<double> g,
               Ahead ahead) const override;
  void project_all(Shift shift, VectorSet<const double> d, VectorSet<double> g) const override;
  bool can_gather() const override { return true; }
  Gathers gathers(Shift shift, Index width) const override;
  Matrix gram(const GramPass& pass) const override;
  std::unique_ptr<Design> with_factors() const override;
  WeightedColumns weighted_columns(Transform transform) const override;
  std::unique_ptr<Design> select(std::span<const Index> columns) const override;
  std::unique_ptr<Design> take(RowList rows) const override { return copy_rows(rows); }
  void add_spans(Range /*rows*/, std::vector<Span>& /*spans*/) const override {}

 private:
  Index least_chunk_ratio() const override { return 3; }
  static std::unique_ptr<SparseDesign> owning(Compressed arrays, Index cols, double epsilon);
  std::unique_ptr<SparseDesign> copy_rows(RowList rows) const;
  std::unique_ptr<SparseDesign> transposed_copy() const;
  Gather column_gather(Shift shift, Index width) const;

  const std::int64_t* starts_;
  const std::int32_t* indices_;
  const double* values_;
  double epsilon_;
  mutable std::unique_ptr<SparseDesign> transposed_;
  mutable std::mutex transposing_;
  Compressed owned_;
};

}  // namespace fastfit
