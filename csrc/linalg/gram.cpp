#include "linalg/gram.hpp"

#include <algorithm>
#include <vector>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Up to here a panel and a private Gram matrix share a core's second-level cache.
constexpr Index kNarrowWidth = 256;

// Threads take rows, and each sums a matrix of its own.
Matrix narrow_gram(const Dataset& data, const Scaling& scaling) {
  const Index width = data.width();
  const Index stride = padded(width);
  Partition chunks = partition_by_cost(data.rows(), stride, kPanelRows);
  // Clearing and merging a matrix must stay small beside filling it.
  chunks.chunk_size = std::max(chunks.chunk_size, 8 * kPanelRows);
  const auto sum_chunk = [&](Range rows) {
    Matrix gram(stride, stride);
    Panel panel(std::min(rows.size(), kPanelRows), width);
    std::vector<Span> spans;
    double scratch[kPanelRows];
    for_each_block(rows, kPanelRows, [&](Range block) {
      const Strips strips = panel.view(block.size(), {0, width});
      data.pack(block, {0, width}, scaling, data.root_weights(block, scratch), strips);
      spans.clear();
      data.add_spans({block.end, std::min(rows.end, block.end + kPanelRows)}, spans);
      kernels().gram(strips, 0, width, gram.data(), stride, spans.data(), std::ssize(spans));
    });
    return gram;
  };
  return reduce_chunks(chunks, sum_chunk, [&](Matrix& total, const Matrix& part) {
    kernels().axpy(1, part.data(), total.data(), stride * stride);
  });
}

// Threads share a few panels and take bands of the one matrix, the longest first.
Matrix broad_gram(const Dataset& data, const Scaling& scaling) {
  constexpr Index kPanels = 4;  // Spreads the cost of two barriers, and of fetching a band.
  constexpr Index kBand = 3 * kStrip;
  const Index width = data.width();
  const Index stride = padded(width);
  Matrix gram(stride, stride);
  std::vector<Panel> panels(std::min(kPanels, ceil_div(data.rows(), kPanelRows)),
                            Panel(kPanelRows, width));
  const Partition bands{width, kBand};
  for_each_block({0, data.rows()}, kPanels * kPanelRows, [&](Range rows) {
    const Partition blocks{rows.size(), kPanelRows};
    parallel_for(blocks.count(), [&](Index k) {
      const Range block{rows.begin + blocks[k].begin, rows.begin + blocks[k].end};
      double scratch[kPanelRows];
      data.pack(block, {0, width}, scaling, data.root_weights(block, scratch),
                panels[k].view(block.size(), {0, width}));
    });
    for_each_chunk(bands, [&](Range band) {
      for (Index k = 0; k < blocks.count(); ++k) {
        kernels().gram(panels[k].view(blocks[k].size(), {0, width}), band.begin, band.end,
                       gram.data(), stride, nullptr, 0);
      }
    });
  });
  return gram;
}

}  // namespace

Matrix gram_matrix(const Dataset& data, const Scaling& scaling) {
  return data.width() <= kNarrowWidth ? narrow_gram(data, scaling) : broad_gram(data, scaling);
}

}  // namespace fastfit
