#include "solvers/descent/rounded_columns.hpp"

#include <algorithm>

namespace fastfit {
namespace {

// Rows without weight become zeros, as they may be beyond a float's range.
Buffer<float> rounded_rows(const Dataset& data, const Scaling& scaling) {
  const Index stride = padded(data.features());
  Buffer<float> values(data.rows() * stride);
  for_each_chunk(partition_by_cost(data.rows(), stride, kPanelRows), [&](Range chunk) {
    constexpr Index kCols = 4 * kStrip;
    Panel panel(kPanelRows, kCols);
    for_each_block(chunk, kPanelRows, [&](Range rows) {
      double counts[kPanelRows];
      for (Index i = 0; i < kPanelRows; ++i)
        counts[i] = i < rows.size() && (!data.weights || (*data.weights)[rows.begin + i] > 0);
      for_each_block({0, data.features()}, kCols, [&](Range cols) {
        const Strips strips = panel.view(rows.size(), {0, cols.size()});
        data.x.pack(rows, cols, {&scaling.shift[cols.begin], &scaling.scale[cols.begin], counts},
                    strips);
        for (Index i = 0; i < rows.size(); ++i) {
          for (Index j = 0; j < cols.size(); j += kStrip)
            std::copy_n(&cell(strips, i, j), kStrip,
                        &values[(rows.begin + i) * stride + cols.begin + j]);
        }
      });
    });
  });
  return values;
}

ColumnSummary once_scaled(const Coordinates& coordinates) {
  ColumnSummary summary = coordinates.summary();
  summary.scaling = Scaling(std::ssize(summary.scaling.shiftable));
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (!coordinates.is_free(j)) summary.squares[j] = 0;
  }
  return summary;
}

}  // namespace

RoundedColumns::RoundedColumns(const Dataset& data, const Coordinates& coordinates)
    : values_(rounded_rows(data, coordinates.scaling())),
      design_({{reinterpret_cast<const char*>(values_.data()),
                padded(data.features()) * type_size(Type::f32), Type::f32},
               data.rows(),
               data.features()}),
      data_(design_, {}, data.weights, data.centre),
      coordinates_(data_, once_scaled(coordinates), coordinates.outputs(), 0) {}

}  // namespace fastfit
