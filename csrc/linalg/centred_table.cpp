#include "linalg/centred_table.hpp"

#include <algorithm>

#include "linalg/qr.hpp"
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
  Partition chunks = partition_by_cost(data.rows(), width, kPanelRows);
  // A merge is serial and costs as much as width / 3 rows.
  chunks.chunk_size = std::max(chunks.chunk_size, round_up(8 * width, kPanelRows));
  const QrAccumulator total = reduce_chunks(chunks, [&](Range rows) {
    QrAccumulator part(width);
    Panel panel(kPanelRows, width);
    Matrix block(kPanelRows + kStrip, padded(width));  // Off a power of two, for the cache's sake.
    for_each_block(rows, kPanelRows, [&](Range part_rows) {
      read_centred(data, summary, part_rows, {0, width}, panel, block.data(), block.rows());
      part.update(block, part_rows.size());
    });
    return part;
  });
  return total.triangle();
}

Matrix unscaled_features(const Dataset& data, const ColumnSummary& summary, const Matrix& reduced) {
  Matrix features(reduced.rows(), data.x.cols());
  for (Index j = 0; j < features.cols(); ++j) {
    axpy(1 / summary.scaling.scale[j], reduced.column(j), features.column(j));
  }
  return features;
}

}  // namespace fastfit
