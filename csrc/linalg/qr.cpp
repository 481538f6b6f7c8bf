#include "linalg/qr.hpp"

#include <algorithm>

#include "linalg/householder.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

void QrAccumulator::update(Matrix& block, Index rows) {
  const Index cols = transposed_.cols();
  for (Index j = 0; j < cols; ++j) {
    const auto tail = block.column(j).first(rows);
    const double tau = make_reflector(transposed_(j, j), tail);
    if (tau == 0 || j + 1 == cols) continue;
    kernels().reflect(tail.data(), rows, tau, &transposed_(j + 1, j), 1,
                      {&block(0, j + 1), block.rows(), cols - j - 1});
    if (j % 64 == 0) check_interrupt();
  }
}

void QrAccumulator::update(const Matrix& rows) {
  Matrix block(std::min(padded(rows.rows()), kPanelRows), rows.cols());
  for_each_block({0, rows.rows()}, kPanelRows, [&](Range part) {
    for (Index j = 0; j < rows.cols(); ++j) {
      std::ranges::copy(rows.column(j).subspan(part.begin, part.size()), &block(0, j));
    }
    update(block, part.size());
  });
}

Matrix triangle_of_blocks(Index blocks, Index width,
                          const std::function<Index(Index, Panel&, Matrix&)>& read) {
  Partition chunks = partition_by_cost(blocks, width * kPanelRows);
  // A merge is serial and costs as much as width / 3 rows.
  chunks.chunk_size = std::max(chunks.chunk_size, ceil_div(8 * width, kPanelRows));
  const QrAccumulator total = reduce_chunks(chunks, [&](Range chunk) {
    QrAccumulator part(width);
    Panel panel(kPanelRows, width);
    Matrix block(kPanelRows + kStrip, padded(width));  // Off a power of two, for the cache's sake.
    for (Index k = chunk.begin; k < chunk.end; ++k) part.update(block, read(k, panel, block));
    return part;
  });
  return total.triangle();
}

}  // namespace fastfit
