#include "moments/row_products.hpp"

#include <algorithm>
#include <vector>

#include "design/passes/column_runs.hpp"
#include "design/passes/gram.hpp"
#include "linalg/triangle_tiles.hpp"
#include "moments/centred_table.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Up to here a panel and a private matrix share a core's second-level cache.
constexpr Index kFewRows = 256;

// Packs blocks of X's columns as the rows of a panel, which is how the Gram kernel takes them.
class TransposingPacker {
 public:
  TransposingPacker(const Dataset& data, const ColumnSummary& summary, const Vector& multipliers)
      : data_(data), summary_(summary), multipliers_(multipliers) {}

  void pack(Range rows, Range cols, Panel& panel) {
    constexpr Index kStride = kPanelRows * sizeof(double);
    for_each_block(rows, kPanelRows, [&](Range part) {
      read_centred(data_, summary_, part, cols, scratch_, block_.data(), kPanelRows);
      kernels().pack_rows(
          {{reinterpret_cast<const char*>(block_.data()), kStride, Type::f64},
           cols.size(),
           part.size()},
          {identity_.shift.data(), identity_.scale.data(), &multipliers_[cols.begin]},
          panel.view(cols.size(), part));
    });
  }

 private:
  const Dataset& data_;
  const ColumnSummary& summary_;
  const Vector& multipliers_;
  Scaling identity_{kPanelRows};
  Panel scratch_{kPanelRows, kPanelRows};
  Matrix block_{kPanelRows, kPanelRows};
};

// Threads take columns of X, and each sums a matrix of its own.
Matrix products_of_few_rows(const Dataset& data, const ColumnSummary& summary,
                            const Vector& multipliers) {
  const Index rows = data.rows();
  const auto sum_chunk = [&](Range chunk) {
    Matrix sums(padded(rows), padded(rows));
    TransposingPacker packer(data, summary, multipliers);
    Panel panel(kPanelRows, rows);
    std::vector<Span> ahead;
    for_each_block(chunk, kPanelRows, [&](Range cols) {
      packer.pack({0, rows}, cols, panel);
      ahead.clear();
      const Range next{cols.end, std::min(cols.end + kPanelRows, chunk.end)};
      if (next.size() > 0 && is_wide_and_dense(data.x))
        select_run(data.x, next)->add_spans({0, rows}, ahead);
      kernels().gram(panel.view(cols.size(), {0, rows}), 0, rows, 0, sums.data(), sums.rows(),
                     {ahead.data(), ahead.data() + ahead.size()});
    });
    check_interrupt();
    return sums;
  };
  return reduce_chunks(partition_by_cost(data.x.cols(), rows + rows * rows / 64, 2 * kPanelRows),
                       sum_chunk, add_upper);
}

// Threads share a few panels and take tiles of the one matrix.
Matrix products_of_many_rows(const Dataset& data, const ColumnSummary& summary,
                             const Vector& multipliers) {
  constexpr Index kPanels = 4;
  const Index rows = data.rows();
  const std::vector<TriangleTile> tiles = triangle_tiles(rows, thread_count());
  const Partition parts{rows, round_up(ceil_div(rows, 4), kPanelRows)};
  Matrix sums(padded(rows), padded(rows));
  std::vector<Panel> panels(kPanels, Panel(kPanelRows, rows));
  std::vector<TransposingPacker> packers(kPanels * parts.count(), {data, summary, multipliers});
  for_each_block({0, data.x.cols()}, kPanels * kPanelRows, [&](Range cols) {
    const Partition blocks{cols.size(), kPanelRows};
    parallel_for(blocks.count() * parts.count(), [&](Index task) {
      const Index k = task % blocks.count();
      packers[task].pack(parts[task / blocks.count()],
                         {cols.begin + blocks[k].begin, cols.begin + blocks[k].end}, panels[k]);
    });
    parallel_for(std::ssize(tiles), [&](Index tile) {
      for (Index k = 0; k < blocks.count(); ++k) {
        tiles[tile].add_products(panels[k].view(blocks[k].size(), {0, rows}), sums.data(),
                                 sums.rows(), {});
      }
    });
    check_interrupt();
  });
  return sums;
}

// From the stored values alone. With c a column before centring and r the roots of the weights,
// a·aᵀ = c·cᵀ − m·rᵀ − r·mᵀ for m = offset·(c − offset·r / 2).
Matrix products_of_sparse_rows(const Dataset& data, const ColumnSummary& summary,
                               const Vector& multipliers) {
  const Index rows = data.rows();
  Vector roots(padded(rows), 1.0);
  data.root_weights({0, rows}, roots.data());
  Vector scale = summary.scaling.scale;
  for (Index j = 0; j < data.x.cols(); ++j) scale[j] *= multipliers[j];
  const WeightedColumns columns =
      data.x.weighted_columns({summary.scaling.shift.data(), scale.data(), roots.data()});
  Vector m(rows);
  double squares = 0;
  for (Index j = 0; j < data.x.cols(); ++j) {
    const double offset = summary.offset[j] * multipliers[j];
    columns.add_to(j, offset, m.data());
    squares += square(offset);
  }
  axpy(-squares / 2, std::span(roots).first(rows), m);

  Matrix sums(rows, rows);
  // Each band searches every column, so there are no more than the threads can use. Their width
  // changes no sum.
  for_each_chunk({rows, ceil_div(rows, Index{4} * thread_count())}, [&](Range band) {
    for (Index j = 0; j < data.x.cols(); ++j) {
      columns.add_outer_product(j, band, sums);
      if (j % 1024 == 0) check_interrupt();
    }
    for (Index i = band.begin; i < band.end; ++i) {
      axpy(-roots[i], std::span(m).first(i + 1), sums.column(i));
      axpy(-m[i], std::span(roots).first(i + 1), sums.column(i));
    }
  });
  return sums;
}

}  // namespace

Matrix row_products(const Dataset& data, const ColumnSummary& summary, const Vector& multipliers) {
  // Scattered products cost about 25 times as much as tiled ones, and columns are seldom equally
  // full.
  if (16 * data.x.row_cost() < data.x.cols())
    return products_of_sparse_rows(data, summary, multipliers);
  const Index rows = data.rows();
  Matrix sums = rows <= kFewRows ? products_of_few_rows(data, summary, multipliers)
                                 : products_of_many_rows(data, summary, multipliers);
  if (sums.rows() == rows) return sums;
  Matrix unpadded(rows, rows);
  for (Index j = 0; j < rows; ++j) std::copy_n(&sums(0, j), j + 1, &unpadded(0, j));
  return unpadded;
}

Matrix unweighted_row_products(const Dataset& data, const ColumnSummary& summary,
                               const Vector& multipliers, double ones, const Vector& costs) {
  const Index rows = data.rows();
  Vector counted(rows);
  for (Index i = 0; i < rows; ++i) counted[i] = costs[i] > 0 ? 1 : 0;
  const Column weights = Column::over(counted.data(), rows);
  Matrix products = row_products({data.x, {}, weights, data.centre}, summary, multipliers);
  for (Index i = 0; i < rows; ++i)
    axpy(ones * counted[i], std::span(counted).first(i + 1), products.column(i));
  return products;
}

}  // namespace fastfit
