#include "design/gram.hpp"

#include <algorithm>
#include <vector>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Up to here a panel and a private Gram matrix share a core's second-level cache.
constexpr Index kNarrowWidth = 256;

Span strips_of(const Strips& panel, Range cols) {
  const auto start = [&](Index col) {
    const Index strip = ceil_div(std::min(col, cols.end), kStrip);
    return reinterpret_cast<const char*>(panel.data + strip * panel.strip_stride);
  };
  return {start(cols.begin), start(cols.end)};
}

Strips pack_block(const GramPass& pass, Index k, Panel& panel) {
  const Strips strips = panel.view(pass.sample.block(k).size(), {0, pass.width});
  Strips rest = strips;
  pass.for_each_run(k, [&](Range run, const double* roots) {
    pass.data.pack(run, {0, pass.width}, pass.scaling, roots, rest);
    rest.data += run.size() * kStrip;
  });
  return strips;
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
      kernels().gram(pack_block(pass, k, panel), 0, pass.width, gram.data(), pass.stride,
                     {spans.data(), spans.data() + spans.size()});
    }
  });
}

// Threads share a few panels and take bands of the one matrix, the longest first.
Matrix broad_gram(const GramPass& pass) {
  constexpr Index kPanels = 4;  // Spreads the cost of two barriers, and of fetching a band.
  Matrix gram(pass.stride, pass.stride);
  std::vector<Panel> panels(std::min(kPanels, pass.sample.blocks()), Panel(kPanelRows, pass.width));
  // Bands of three tiles fetch a panel a third as often, which saves 8% at 1,000 columns. Each
  // thread still gets six bands, and their width changes no sum.
  constexpr Index kTile = 3 * kStrip;
  const Index band_width =
      kTile * std::clamp<Index>(pass.width / (6 * kTile * thread_count()), 1, 3);
  Strips packed[kPanels];
  for_each_block({0, pass.sample.blocks()}, kPanels, [&](Range blocks) {
    parallel_for(blocks.size(),
                 [&](Index k) { packed[k] = pack_block(pass, blocks.begin + k, panels[k]); });
    for_each_chunk({pass.width, band_width}, [&](Range band) {
      for (Index k = 0; k < blocks.size(); ++k) {
        // The panels outgrow the second-level cache, so the tiles fetch the strips ahead of them.
        const Span ahead[] = {strips_of(packed[k], {band.begin + kTile, pass.width}),
                              k + 1 < blocks.size() ? strips_of(packed[k + 1], band) : Span{}};
        kernels().gram(packed[k], band.begin, band.end, gram.data(), pass.stride,
                       {ahead, ahead + 2});
      }
    });
  });
  return gram;
}

}  // namespace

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
