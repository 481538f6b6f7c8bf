#include "moments/gram_root.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "design/passes/gram.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/qr.hpp"
#include "linalg/triangular.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

std::optional<Matrix> root_by_cholesky(const Matrix& gram, Index width) {
  Matrix root(width, width);
  Vector lengths(width);
  for (Index j = 0; j < width; ++j) {
    std::ranges::copy(gram.column(j).first(j + 1), &root(0, j));
    if (gram(j, j) == 0) root(j, j) = 1;  // An empty column depends on no other.
    lengths[j] = std::sqrt(root(j, j));
  }
  if (!cholesky(root) || smallest_singular_value(root, lengths) < kLeastForCholesky)
    return std::nullopt;
  for (Index j = 0; j < width; ++j) {
    if (gram(j, j) == 0) root(j, j) = 0;
  }
  return root;
}

}  // namespace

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

Matrix gram_root(const Dataset& data, const Scaling& scaling, const RowSample& sample,
                 const double* weights) {
  const Index width = data.width();
  std::optional<Matrix> root = root_by_cholesky(gram_matrix(data, scaling, sample, weights), width);
  if (root) return std::move(*root);
  return triangle_of_blocks(sample.blocks(), width, [&](Index k, Panel& panel, Matrix& block) {
    const Range rows = sample.block(k);
    double roots[kPanelRows];
    kernels().square_roots(weights + k * kPanelRows, rows.size(), roots);
    const Strips strips = panel.view(rows.size(), {0, width});
    data.pack(rows, {0, width}, scaling, roots, strips);
    kernels().unpack(strips, block.data(), block.rows());
    return rows.size();
  });
}

}  // namespace fastfit
