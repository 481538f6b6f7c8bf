// A table as it is: columns of numbers, factors and curves, side by side in any order.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "design/columns/curve.hpp"
#include "design/design.hpp"

namespace fastfit {

// Rows and columns are counted in 32 bits.
constexpr Index kMostStacked = (Index{1} << 31) - 4;

// A column of numbers, with its position in X.
struct NumberColumn {
  Column column;
  Index position;
};

// The parts of a StackedDesign, added from left to right.
struct Stack {
  Index rows;
  Index cols = 0;
  std::vector<NumberColumn> numbers = {};
  std::vector<Factor> factors = {};
  std::vector<Curve> curves = {};
  double least_epsilon = 0;  // Of values that were coarser before they were copied.
  // Of the parts that are copies.
  std::vector<Buffer<std::int32_t>> owned_codes = {};
  std::vector<Buffer<double>> owned_values = {};
  TakenColumns owned_numbers = {};

  void add(const Column& column) { numbers.push_back({column, cols++}); }
  void add(const std::int32_t* codes, const double* values, Index levels) {
    factors.push_back({codes, values, cols, levels});
    cols += levels;
  }
  void add_curve(const double* positions, Index segments) {
    curves.push_back({positions, cols, segments});
    cols += segments;
  }

  Index segments() const {
    Index total = 0;
    for (const Curve& curve : curves) total += curve.segments;
    return total;
  }
  // A curve costs as much as two.
  Index factor_count() const { return std::ssize(factors) + 2 * std::ssize(curves); }
};

class SparseGramPass;

class StackedDesign final : public Design {
 public:
  // The codes have been checked.
  explicit StackedDesign(Stack parts);
  ~StackedDesign() override;

  Index row_cost() const override { return std::ssize(parts_.numbers) + parts_.factor_count(); }
  double product_time(Index outputs) const override;
  double gram_time() const override;
  CellLimits cell_limits() const override;
  std::vector<char> shiftable_columns(const Weights& weights) const override;
  Shift shift_argument(const Vector& shift) const override;
  double epsilon(Index col) const override;
  Index block_rows() const override { return kMaxBlockRows; }

  void pack(Range rows, Range cols, Transform transform, Strips out) const override;
  void summarize(Range rows, Transform transform, ColumnTotals totals) const override;
  void multiply(Range rows, Shift shift, VectorSet<const double> w, VectorSet<double> z,
                Ahead ahead) const override;
  void project(Range rows, Shift shift, VectorSet<const double> d, VectorSet<double> g,
               Ahead ahead) const override;
  void project_all(Shift shift, VectorSet<const double> d, VectorSet<double> g) const override {
    project_by_rows(shift, d, g);
  }
  Matrix gram(const GramPass& pass) const override;
  std::span<const Factor> factors() const override { return parts_.factors; }
  SparseGram sparse_gram(const Scaling& scaling, const Vector& weights) const override;
  WeightedColumns weighted_columns(Transform transform) const override;
  std::unique_ptr<Design> select(std::span<const Index> columns) const override;
  std::unique_ptr<Design> take(RowList rows) const override;
  void add_spans(Range /*rows*/, std::vector<Span>& /*spans*/) const override {}

 private:
  Index least_chunk_ratio() const override { return 4; }

  Stack parts_;
  // What the first call of sparse_gram() or weighted_columns() finds, for the later ones.
  mutable std::mutex mutex_;
  mutable std::unique_ptr<SparseGramPass> sparse_pass_;
  mutable std::vector<Index> column_starts_;
  mutable Buffer<std::int32_t> column_rows_;
};

// A dense design where there is no factor or curve. Such parts must own nothing.
std::unique_ptr<Design> design_of(Stack parts);

}  // namespace fastfit
