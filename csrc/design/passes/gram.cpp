#include "design/passes/gram.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "linalg/triangle_tiles.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Up to here a panel and a private Gram matrix share a core's second-level cache.
constexpr Index kNarrowWidth = 256;

// Spreads the cost of two barriers, and of fetching a tile.
constexpr Index kSharedPanels = 4;

Span strips_of(const Strips& panel, Range cols) {
  const auto start = [&](Index col) {
    const Index strip = ceil_div(std::min(col, cols.end), kStrip);
    return reinterpret_cast<const char*>(panel.data + strip * panel.strip_stride);
  };
  return {start(cols.begin), start(cols.end)};
}

// `out` starts at the first of `cols`.
void pack_block(const GramPass& pass, Index k, Range cols, Strips out) {
  pass.for_each_run(k, [&](Range run, const double* roots) {
    pass.data.pack(run, cols, pass.scaling, roots, out);
    out.data += run.size() * kStrip;
  });
}

// The rows from a block's first to its last, unless most of those belong to no block.
Range rows_around(const GramPass& pass, Index k) {
  const Range places = pass.sample.block(k);
  const Range rows =
      pass.listed ? Range{pass.listed[places.begin], pass.listed[places.end - 1] + 1} : places;
  return rows.size() <= 2 * kPanelRows ? rows : Range{};
}

Matrix narrow_gram(const GramPass& pass) {
  // With eight blocks, clearing and merging a matrix is small beside filling it.
  return pass.sum_chunks(pass.stride * kPanelRows, 8, [&](Range blocks, Matrix& gram) {
    Panel panel(pass.sample.block(0).size(), pass.width);
    std::vector<Span> spans;
    for (Index k = blocks.begin; k < blocks.end; ++k) {
      spans.clear();
      if (k + 1 < blocks.end) pass.data.add_spans(rows_around(pass, k + 1), spans);
      const Strips strips = panel.view(pass.sample.block(k).size(), {0, pass.width});
      pack_block(pass, k, {0, pass.width}, strips);
      kernels().gram(strips, 0, pass.width, 0, gram.data(), pass.stride,
                     {spans.data(), spans.data() + spans.size()});
    }
  });
}

// These threads share a few panels, and take tiles of one matrix.
Matrix sum_by_tiles(const GramPass& pass, Range blocks, Index threads) {
  Matrix gram(pass.stride, pass.stride);
  Panel panels(kPanelRows, std::min(kSharedPanels, blocks.size()) * pass.stride);
  const std::vector<TriangleTile> tiles = triangle_tiles(pass.width, threads);
  const Partition parts{pass.width,
                        round_up(pass.width / ceil_div(threads, kSharedPanels) + 1, 4 * kStrip)};
  for_each_block(blocks, kSharedPanels, [&](Range group) {
    const auto packed = [&](Index k, Range cols) {
      return panels.view(pass.sample.block(group.begin + k).size(),
                         {k * pass.stride + cols.begin, k * pass.stride + cols.end});
    };
    parallel_for(group.size() * parts.count(), [&](Index task) {
      const Index k = task / parts.count();
      const Range cols = parts[task % parts.count()];
      pack_block(pass, group.begin + k, cols, packed(k, cols));
    });
    parallel_for(std::ssize(tiles), [&](Index task) {
      const TriangleTile& tile = tiles[task];
      for (Index k = 0; k < group.size(); ++k) {
        const Strips strips = packed(k, {0, pass.width});
        // The panels outgrow the second-level cache, so a tile fetches the strips ahead of it.
        const Span ahead[] = {
            strips_of(strips, {tile.cols.begin + kTileWidth, tile.cols.end}),
            k + 1 < group.size() ? strips_of(packed(k + 1, {0, pass.width}), tile.band) : Span{}};
        tile.add_products(strips, gram.data(), pass.stride, {ahead, ahead + 2});
      }
    });
  });
  return gram;
}

// The rows are cut into as many chunks as add a 32nd of X's size in matrices and panels.
Matrix broad_gram(const GramPass& pass) {
  const Index blocks = pass.sample.blocks();
  const Index own_values = pass.stride * (pass.stride + kSharedPanels * kPanelRows);
  const Index most = 1 + blocks * kPanelRows * pass.data.x.row_cost() / (32 * own_values);
  const auto count = static_cast<Index>(std::bit_floor(static_cast<std::size_t>(most)));
  const Partition chunks{blocks, std::max<Index>(ceil_div(blocks, count), 1)};
  const Index threads = ceil_div(thread_count(), count);
  return reduce_chunks(
      chunks, [&](Range chunk) { return sum_by_tiles(pass, chunk, threads); }, add_upper);
}

}  // namespace

void add_upper(Matrix& total, const Matrix& part) {
  for_each_chunk(partition_by_cost(part.cols(), part.rows()), [&](Range cols) {
    for (Index j = cols.begin; j < cols.end; ++j)
      axpy(1, part.column(j).first(j + 1), total.column(j));
  });
}

Matrix packed_gram(const GramPass& pass) {
  return pass.width <= kNarrowWidth ? narrow_gram(pass) : broad_gram(pass);
}

Matrix gram_matrix(const Dataset& data, const Scaling& scaling, const RowSample& sample,
                   const double* weights) {
  return data.x.gram({data, scaling, sample, weights});
}

Matrix gram_matrix(const Dataset& data, const Scaling& scaling) {
  return gram_matrix(data, scaling, {{0, data.rows()}}, nullptr);
}

Matrix gram_matrix(const Dataset& data, const Scaling& scaling, std::span<const Index> rows) {
  const RowSample places{{0, std::ssize(rows)}};
  return data.x.gram({data, scaling, places, nullptr, rows.data()});
}

}  // namespace fastfit
