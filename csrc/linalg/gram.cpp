#include "linalg/gram.hpp"

#include <algorithm>
#include <vector>

#include "design/sparse_design.hpp"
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

struct GramPass {
  const Dataset& data;
  const Scaling& scaling;
  const RowSample& sample;
  const double* weights;
  const Index* listed = nullptr;  // If set, the sample counts places in this list of rows.
  Index width = data.width();
  Index stride = padded(width);

  const double* root_weights(Index k, double* scratch) const {
    if (weights == nullptr) return data.root_weights(sample.block(k), scratch);
    kernels().square_roots(weights + k * kPanelRows, sample.block(k).size(), scratch);
    return scratch;
  }

  Strips pack(Index k, Panel& panel) const {
    double scratch[kPanelRows];
    const Strips strips = panel.view(sample.block(k).size(), {0, width});
    if (listed == nullptr) {
      data.pack(sample.block(k), {0, width}, scaling, root_weights(k, scratch), strips);
      return strips;
    }
    Strips rest = strips;
    for_each_listed_run(k, [&](Range run) {
      data.pack(run, {0, width}, scaling, data.root_weights(run, scratch), rest);
      rest.data += run.size() * kStrip;
    });
    return strips;
  }

  template <class Visit>
  void for_each_listed_run(Index k, const Visit& visit) const {
    const Range places = sample.block(k);
    for (Index first = places.begin, last = first; first < places.end; first = ++last) {
      while (last + 1 < places.end && listed[last + 1] == listed[last] + 1) ++last;
      visit(Range{listed[first], listed[last] + 1});
    }
  }

  // The rows from a block's first to its last, unless most of those belong to no block.
  Range rows_around(Index k) const {
    const Range places = sample.block(k);
    const Range rows = listed ? Range{listed[places.begin], listed[places.end - 1] + 1} : places;
    return rows.size() <= 2 * kPanelRows ? rows : Range{};
  }

  // Threads take blocks, and each sums a matrix of its own.
  template <class Add>
  Matrix sum_chunks(Index block_cost, Index least_blocks, const Add& add) const {
    Partition chunks = partition_by_cost(sample.blocks(), block_cost);
    chunks.chunk_size = std::max(chunks.chunk_size, least_blocks);
    const auto sum_chunk = [&](Range blocks) {
      Matrix gram(stride, stride);
      add(blocks, gram);
      return gram;
    };
    return reduce_chunks(chunks, sum_chunk, [](Matrix& total, const Matrix& part) {
      axpy(1, part.values(), total.values());
    });
  }

  // Packing a single feature would take three times as long as its products.
  Matrix thin() const {
    return sum_chunks(width * kPanelRows, 8, [&](Range blocks, Matrix& gram) {
      double scratch[kThinWidth + 1][kPanelRows];
      ColumnGroup group{{}, 0, width};
      const double* ones = data.read(data.ones(), {0, kPanelRows}, scratch[data.ones()]);
      for (Index k = blocks.begin; k < blocks.end; ++k) {
        const Range rows = sample.block(k);
        group.rows = rows.size();
        for (Index j = 0; j < width; ++j)
          group.columns[j] = j == data.ones() ? ones : data.read(j, rows, scratch[j]);
        kernels().thin_gram(
            group,
            {scaling.shift.data(), scaling.scale.data(), root_weights(k, scratch[kThinWidth])},
            gram.data(), stride);
      }
    });
  }

  Matrix narrow() const {
    // With eight blocks, clearing and merging a matrix is small beside filling it.
    return sum_chunks(stride * kPanelRows, 8, [&](Range blocks, Matrix& gram) {
      Panel panel(sample.block(0).size(), width);
      std::vector<Span> spans;
      for (Index k = blocks.begin; k < blocks.end; ++k) {
        spans.clear();
        if (k + 1 < blocks.end) data.add_spans(rows_around(k + 1), spans);
        kernels().gram(pack(k, panel), 0, width, gram.data(), stride,
                       {spans.data(), spans.data() + spans.size()});
      }
    });
  }

  // Threads share a few panels and take bands of the one matrix, the longest first.
  Matrix broad() const {
    constexpr Index kPanels = 4;  // Spreads the cost of two barriers, and of fetching a band.
    Matrix gram(stride, stride);
    std::vector<Panel> panels(std::min(kPanels, sample.blocks()), Panel(kPanelRows, width));
    // Bands of three tiles fetch a panel a third as often, which saves 8% at 1,000 columns. Each
    // thread still gets six bands, and their width changes no sum.
    constexpr Index kTile = 3 * kStrip;
    const Index band_width = kTile * std::clamp<Index>(width / (6 * kTile * thread_count()), 1, 3);
    Strips packed[kPanels];
    for_each_block({0, sample.blocks()}, kPanels, [&](Range blocks) {
      parallel_for(blocks.size(), [&](Index k) { packed[k] = pack(blocks.begin + k, panels[k]); });
      for_each_chunk({width, band_width}, [&](Range band) {
        for (Index k = 0; k < blocks.size(); ++k) {
          // The panels outgrow the second-level cache, so the tiles fetch the strips ahead of them.
          const Span ahead[] = {strips_of(packed[k], {band.begin + kTile, width}),
                                k + 1 < blocks.size() ? strips_of(packed[k + 1], band) : Span{}};
          kernels().gram(packed[k], band.begin, band.end, gram.data(), stride, {ahead, ahead + 2});
        }
      });
    });
    return gram;
  }

  Matrix sparse(const SparseDesign& x) const {
    const Index block_cost = x.row_cost() * x.row_cost() * kPanelRows;
    return sum_chunks(
        block_cost, 2 * stride * stride / block_cost, [&](Range blocks, Matrix& gram) {
          std::vector<Index> cols;
          Vector values;
          double scratch[kPanelRows];
          for (Index k = blocks.begin; k < blocks.end; ++k) {
            const double* roots = root_weights(k, scratch);
            const Range rows = sample.block(k);
            for (Index i = rows.begin; i < rows.end; ++i) {
              cols.clear();
              values.clear();
              const double root = roots ? roots[i - rows.begin] : 1;
              data.for_each_stored(x, i, [&](Index j, double value) {
                cols.push_back(j);
                values.push_back((value - scaling.shift[j]) * root * scaling.scale[j]);
              });
              for (Index b = 0; b < std::ssize(cols); ++b) {
                double* column = &gram(0, cols[b]);
                for (Index a = 0; a <= b; ++a) column[cols[a]] += values[a] * values[b];
              }
            }
          }
        });
  }
};

}  // namespace

Matrix gram_matrix(const Dataset& data, const Scaling& scaling, const RowSample& sample,
                   const double* weights) {
  const GramPass pass{data, scaling, sample, weights};
  // Scattered products cost about 25 times as much as tiled ones.
  const SparseDesign* sparse = data.x.sparse();
  if (sparse && 5 * sparse->row_cost() < sparse->cols()) return pass.sparse(*sparse);
  if (data.x.cols() == 1 && data.x.column(0) && data.width() <= kThinWidth) return pass.thin();
  return data.width() <= kNarrowWidth ? pass.narrow() : pass.broad();
}

Matrix gram_matrix(const Dataset& data, const Scaling& scaling) {
  return gram_matrix(data, scaling, {{0, data.rows()}}, nullptr);
}

Matrix gram_matrix(const Dataset& data, const Scaling& scaling, std::span<const Index> rows) {
  const RowSample places{{0, std::ssize(rows)}};
  const GramPass pass{data, scaling, places, nullptr, rows.data()};
  return data.width() <= kNarrowWidth ? pass.narrow() : pass.broad();
}

}  // namespace fastfit
