#include "moments/centred_table.hpp"

#include <algorithm>

#include "design/passes/row_sample.hpp"
#include "moments/gram_root.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

void read_centred(const Dataset& data, const ColumnSummary& summary, Range rows, Range cols,
                  Panel& scratch, double* out, Index stride) {
  double roots[kPanelRows];
  std::ranges::fill(roots, 1.0);
  const Strips strips = scratch.view(rows.size(), {0, cols.size()});
  data.pack(rows, cols, summary.scaling, data.root_weights(rows, roots), strips);
  kernels().unpack(strips, out, stride);
  for (Index j = cols.begin; j < cols.end; ++j) {
    const double offset = j == data.ones() ? 1 : summary.offset[j];
    kernels().axpy(-offset, roots, out + (j - cols.begin) * stride, rows.size());
  }
}

Matrix reduce_rows(const Dataset& data, const ColumnSummary& summary) {
  const Index width = data.width();
  if (data.rows() <= width) {
    constexpr Index kColumns = 32 * kStrip;
    Matrix table(padded(data.rows()), padded(width));
    for_each_chunk({width, kColumns}, [&](Range cols) {
      Panel panel(std::min(data.rows(), kPanelRows), cols.size());
      for_each_block({0, data.rows()}, kPanelRows, [&](Range rows) {
        read_centred(data, summary, rows, cols, panel, &table(rows.begin, cols.begin),
                     table.rows());
      });
    });
    return table;
  }
  const RowSample all{{0, data.rows()}};
  return triangle_of_blocks(all.blocks(), width, [&](Index k, Panel& panel, Matrix& block) {
    read_centred(data, summary, all.block(k), {0, width}, panel, block.data(), block.rows());
    return all.block(k).size();
  });
}

Matrix unscaled_features(const Shape& shape, const ColumnSummary& summary, const Matrix& reduced) {
  Matrix features(reduced.rows(), shape.features());
  for (Index j = 0; j < features.cols(); ++j) {
    axpy(1 / summary.scaling.scale[j], reduced.column(j), features.column(j));
  }
  return features;
}

}  // namespace fastfit
