// Dense X as separate columns: Fortran order, a data frame, and any other stride or type.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "design/passes/gram.hpp"

namespace fastfit {

class ColumnDesign final : public Design {
 public:
  // At least one column, all of one length.
  explicit ColumnDesign(std::vector<Column> columns)
      : Design(columns.front().size, std::ssize(columns)), columns_(std::move(columns)) {}

  // A column-major block of doubles.
  static ColumnDesign over(const double* values, Index rows, Index cols) {
    std::vector<Column> columns(cols);
    for (Index j = 0; j < cols; ++j) columns[j] = Column::over(values + j * rows, rows);
    return ColumnDesign(std::move(columns));
  }

  double epsilon(Index col) const override { return type_epsilon(columns_[col].values.type); }

  // The hardware prefetcher needs runs of a page or so in each column.
  Index block_rows() const override { return kMaxBlockRows; }

  void pack(Range rows, Range cols, Transform transform, Strips out) const override {
    for_each_group(rows, cols, [&](const ColumnGroup& group, Index at) {
      kernels().pack_columns(group,
                             {transform.shift + at, transform.scale + at, transform.row_scale},
                             out.data + at / kStrip * out.strip_stride);
    });
  }

  void summarize(Range rows, Transform transform, ColumnTotals totals) const override {
    for_each_group(rows, {0, cols()}, [&](const ColumnGroup& group, Index at) {
      kernels().summarize_columns(group,
                                  {transform.shift + at, transform.scale + at, transform.row_scale},
                                  {totals.sums + at, totals.squares + at, totals.largest + at});
    });
  }

  void multiply(Range rows, Shift shift, VectorSet<const double> w, VectorSet<double> z,
                Ahead ahead) const override {
    if (ahead != Ahead::whole && w.count == 1)
      return multiply_support(rows, shift.values, w.data, z);
    for_each_group(rows, {0, cols()}, [&](const ColumnGroup& group, Index at) {
      kernels().multiply_columns(group, shift.values + at, {w.data + at, w.stride, w.count}, z);
    });
  }

  void project(Range rows, Shift shift, VectorSet<const double> d, VectorSet<double> g,
               Ahead /*ahead*/) const override {
    for_each_group(rows, {0, cols()}, [&](const ColumnGroup& group, Index at) {
      kernels().project_columns(group, shift.values + at, d, {g.data + at, g.stride, g.count});
    });
  }

  // Packing a single feature would take three times as long as its products.
  Matrix gram(const GramPass& pass) const override {
    if (cols() > 1 || pass.width > kThinWidth || pass.listed) return packed_gram(pass);
    const Transform scaling{pass.scaling.shift.data(), pass.scaling.scale.data(), nullptr};
    return pass.sum_chunks(pass.width * kPanelRows, 8, [&](Range blocks, Matrix& sums) {
      double scratch[kThinWidth][kPanelRows];
      ColumnGroup group{{}, 0, pass.width};
      group.columns[1] = pass.data.read_beside_x(1, {0, kPanelRows}, scratch[1]);  // The ones.
      for (Index k = blocks.begin; k < blocks.end; ++k) {
        pass.for_each_run(k, [&](Range rows, const double* roots) {
          group.rows = rows.size();
          group.columns[0] = columns_[0].read(rows, scratch[0]);
          for (Index j = 2; j < pass.width; ++j)
            group.columns[j] = pass.data.read_beside_x(j, rows, scratch[j]);
          kernels().thin_gram(group, {scaling.shift, scaling.scale, roots}, sums.data(),
                              pass.stride);
        });
      }
    });
  }

  std::unique_ptr<Design> select(std::span<const Index> columns) const override {
    std::vector<Column> chosen(columns.size());
    std::ranges::transform(columns, chosen.begin(), [&](Index j) { return columns_[j]; });
    return std::make_unique<ColumnDesign>(std::move(chosen));
  }

  std::unique_ptr<Design> take(RowList rows) const override {
    TakenColumns storage;
    auto copy = std::make_unique<ColumnDesign>(storage.take(columns_, rows));
    copy->storage_ = std::move(storage);
    return copy;
  }

  void add_spans(Range rows, std::vector<Span>& spans) const override {
    for (const Column& column : columns_) spans.push_back(column.span(rows));
  }

 private:
  void multiply_support(Range rows, const double* shift, const double* w,
                        VectorSet<double> z) const {
    alignas(64) double scratch[kStrip][kMaxBlockRows];
    double shifts[kStrip];
    double coef[kStrip];
    for (Index j = 0; j < cols();) {
      ColumnGroup group{.columns = {}, .rows = rows.size(), .cols = 0};
      for (; j < cols() && group.cols < kStrip; ++j) {
        if (w[j] == 0) continue;
        group.columns[group.cols] = columns_[j].read(rows, scratch[group.cols]);
        shifts[group.cols] = shift[j];
        coef[group.cols++] = w[j];
      }
      kernels().multiply_columns(group, shifts, {coef, 0, 1}, z);
    }
  }

  // Calls visit(group, its position within `cols`) for each kStrip columns.
  template <class Visit>
  void for_each_group(Range rows, Range cols, const Visit& visit) const {
    alignas(64) double scratch[kStrip][kMaxBlockRows];
    for_each_block(cols, kStrip, [&](Range part) {
      ColumnGroup group{.columns = {}, .rows = rows.size(), .cols = part.size()};
      for (Index c = 0; c < kStrip; ++c) {
        group.columns[c] =
            c < part.size() ? columns_[part.begin + c].read(rows, scratch[c]) : group.columns[0];
      }
      visit(group, part.begin - cols.begin);
    });
  }

  std::vector<Column> columns_;
  TakenColumns storage_;  // Of a copy.
};

}  // namespace fastfit
