// Dense X whose rows are adjacent float64 or float32 values: C order, or a slice of it.
#pragma once

#include <algorithm>

#include "design/design.hpp"

namespace fastfit {

class RowDesign final : public Design {
 public:
  explicit RowDesign(RowBlock all) : Design(all.rows, all.cols), first_(all.first) {}

  double epsilon(Index /*col*/) const override { return type_epsilon(first_.type); }

  Index block_rows() const override {
    constexpr Index kBlockBytes = 20 << 10;  // Stays in the first-level cache.
    return std::clamp(kBlockBytes / row_bytes() / kStrip * kStrip, kStrip, kMaxBlockRows);
  }

  void pack(Range rows, Range cols, Transform transform, Strips out) const override {
    kernels().pack_rows(block(rows, cols), transform, out);
  }

  void summarize(Range rows, Transform transform, ColumnTotals totals) const override {
    kernels().summarize_rows(block(rows, {0, cols()}), transform, totals);
  }

  void multiply(Range rows, Shift shift, VectorSet<const double> w, VectorSet<double> z,
                Ahead ahead) const override {
    kernels().multiply_rows(block(rows, {0, cols()}, ahead), shift.values, w, z);
  }

  void project(Range rows, Shift shift, VectorSet<const double> d, VectorSet<double> g,
               Ahead ahead) const override {
    kernels().project_rows(block(rows, {0, cols()}, ahead), shift.values, d, g);
  }

  std::unique_ptr<Design> select(std::span<const Index> columns) const override;
  std::unique_ptr<Design> take(RowList rows) const override;
  std::unique_ptr<Design> view(std::span<const Index> columns) const override;

  void add_spans(Range rows, std::vector<Span>& spans) const override {
    const Index run = first_.stride == row_bytes() ? rows.size() : 1;
    for (Index row = rows.begin; row < rows.end; row += run) {
      const char* start = first_.data + row * first_.stride;
      spans.push_back({start, start + run * row_bytes()});
    }
  }

 private:
  Index row_bytes() const { return cols() * type_size(first_.type); }

  RowBlock block(Range rows, Range cols, Ahead ahead = Ahead::whole) const {
    const char* corner =
        first_.data + rows.begin * first_.stride + cols.begin * type_size(first_.type);
    return {{corner, first_.stride, first_.type}, rows.size(), cols.size(), ahead};
  }

  Values first_;
  Buffer<char> storage_;  // Of a copy.
};

}  // namespace fastfit
