#include "moments/score_products.hpp"

#include <algorithm>
#include <utility>

#include "design/dense/column_design.hpp"
#include "design/passes/gram.hpp"
#include "linalg/double_double.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Some columns of rootᵀ·[x − shift, 1], for a block of rows.
void whiten(const Design& x, Shift shift, const Matrix& root, Range rows, Range cols, Matrix& z) {
  for (Index j = 0; j < cols.size(); ++j)
    std::ranges::fill(z.column(j), root(x.cols(), cols.begin + j));
  x.multiply(rows, shift, {root.column(cols.begin).data(), root.rows(), cols.size()},
             {z.data(), z.rows(), cols.size()}, Ahead::whole);
}

Scaling shifted_only(const RowsWithScores& scored) {
  Scaling scaling(scored.x.cols() + 1);
  std::copy_n(scored.shift.begin(), scored.x.cols(), scaling.shift.begin());
  return scaling;
}

// Calls visit(rows, u) in order, with a row of u for each. It may overwrite them.
template <class Visit>
void for_each_batch(const RowsWithScores& scored, const Visit& visit) {
  const Design& x = scored.x;
  const Index width = scored.width();
  const Shift shift = x.shift_argument(scored.shift);
  const Dataset table(x, {}, std::nullopt, false);
  const Scaling scaling = shifted_only(scored);
  const Index block_rows = scored.root ? x.block_rows() : kPanelRows;
  // Up to 32 MB, which is still enough for all threads.
  const Index most = round_up(std::clamp<Index>((1 << 22) / scored.size(), 1, 1 << 16), block_rows);
  Matrix u(std::min(most, x.rows()), scored.size());
  for_each_block({0, x.rows()}, most, [&](Range batch) {
    const Index cost = (scored.root ? x.row_cost() : 1) * width + scored.size();
    for_each_chunk(partition_by_cost(batch.size(), cost, block_rows), [&](Range chunk) {
      Matrix z(padded(block_rows) + kStrip, padded(width));
      Panel panel(block_rows, scored.root ? 0 : width);
      for_each_block(chunk, block_rows, [&](Range part) {
        const Range rows{batch.begin + part.begin, batch.begin + part.end};
        if (scored.root) {
          whiten(x, shift, *scored.root, rows, {0, width}, z);
        } else {
          const Strips strips = panel.view(rows.size(), {0, width});
          table.pack(rows, {0, width}, scaling, nullptr, strips);
          kernels().unpack(strips, z.data(), z.rows());
        }
        for (Index k = 0; k < std::ssize(scored.scores); ++k) {
          double scratch[kMaxBlockRows];
          const double* scores = scored.scores[k].read(rows, scratch);
          for (Index j = 0; j < width; ++j) {
            double* to = &u(part.begin, k * width + j);
            const double* from = &z(0, j);
            for (Index i = 0; i < rows.size(); ++i) to[i] = scores[i] * from[i];
          }
        }
      });
    });
    visit(batch, u);
    check_interrupt();
  });
}

// Adds factor·uᵀ·u, of u's first rows.
void add_products(const Matrix& u, Index rows, double factor, Matrix& total) {
  if (rows == 0) return;
  std::vector<Column> columns;
  columns.reserve(u.cols());
  for (Index j = 0; j < u.cols(); ++j) columns.push_back(Column::over(u.column(j).data(), rows));
  const ColumnDesign design(std::move(columns));
  const Matrix gram = gram_matrix({design, {}, std::nullopt, false}, Scaling(u.cols() + 1));
  for (Index j = 0; j < u.cols(); ++j) axpy(factor, gram.column(j).first(j + 1), total.column(j));
}

}  // namespace

Buffer<double> whitened_squares(const Design& x, const Vector& shift, const Matrix& root) {
  const Shift argument = x.shift_argument(shift);
  Buffer<double> squares(x.rows(), 0.0);
  // A chunk stays in the cache while the whole root passes by.
  for_each_chunk(partition_by_cost(x.rows(), 8 * x.row_cost(), x.block_rows()), [&](Range chunk) {
    Matrix z(padded(x.block_rows()) + kStrip, kStrip);
    for_each_block({0, root.cols()}, kStrip, [&](Range cols) {
      for_each_block(chunk, x.block_rows(), [&](Range rows) {
        whiten(x, argument, root, rows, cols, z);
        double* own = &squares[rows.begin];
        for (Index j = 0; j < cols.size(); ++j) {
          const double* white = &z(0, j);
          for (Index i = 0; i < rows.size(); ++i) own[i] += square(white[i]);
        }
      });
      check_interrupt();
    });
  });
  return squares;
}

Matrix products_by_row(const RowsWithScores& rows) {
  Matrix total(rows.size(), rows.size());
  if (rows.root || rows.scores.size() > 1) {
    for_each_batch(rows, [&](Range batch, Matrix& u) { add_products(u, batch.size(), 1, total); });
  } else {  // A weighted Gram matrix, which each storage sums from its own entries.
    const Index count = rows.x.rows();
    Vector weights(padded(count));
    for (Index i = 0; i < count; ++i) weights[i] = square(rows.scores[0][i]);
    const Matrix gram = gram_matrix({rows.x, {}, std::nullopt, false}, shifted_only(rows),
                                    {{0, count}}, weights.data());
    for (Index j = 0; j < total.cols(); ++j)
      std::copy_n(gram.column(j).begin(), j + 1, &total(0, j));
  }
  mirror_upper(total);
  return total;
}

// A cluster of one row needs no sum. Most are such where two ways of clustering are crossed.
Matrix products_by_cluster(const RowsWithScores& rows, std::span<const std::int32_t> codes,
                           Index clusters) {
  std::vector<std::int32_t> slots(clusters);
  for (const std::int32_t code : codes) ++slots[code];
  std::int32_t count = 0;
  for (std::int32_t& slot : slots) slot = slot > 1 ? count++ : -1;

  Matrix total(rows.size(), rows.size());
  Matrix sums(count, rows.size());
  for_each_batch(rows, [&](Range batch, Matrix& u) {
    std::vector<Index> lone(u.cols());
    parallel_for(u.cols(), [&](Index j) {
      const std::span<double> values = u.column(j);
      const std::span<double> own = sums.column(j);
      Index moved = 0;
      for (Index i = 0; i < batch.size(); ++i) {
        const std::int32_t slot = slots[codes[batch.begin + i]];
        if (slot >= 0) {
          own[slot] += values[i];
        } else {
          values[moved++] = values[i];
        }
      }
      lone[j] = moved;
    });
    add_products(u, lone[0], 1, total);
  });
  add_products(sums, count, 1, total);
  mirror_upper(total);
  return total;
}

// Two rows d apart share lags + 1 − d windows of lags + 1 rows, counting those that overhang the
// ends.
Matrix products_with_lags(const RowsWithScores& rows, Index lags) {
  const Index window = lags + 1;
  Matrix total(rows.size(), rows.size());
  Matrix recent(window, rows.size());           // Row i is at i % window.
  std::vector<DoubleDouble> sums(rows.size());  // A huge row must leave no trace.
  const auto add_windows = [&](Range batch, Matrix& u) {
    parallel_for(u.cols(), [&](Index j) {
      DoubleDouble sum = sums[j];
      for (Index i = 0, at = batch.begin % window; i < batch.size();
           ++i, at = at == lags ? 0 : at + 1) {
        sum.add(u(i, j));
        sum.add(-std::exchange(recent(at, j), u(i, j)));
        u(i, j) = sum.value();
      }
      sums[j] = sum;
    });
    add_products(u, batch.size(), 1.0 / window, total);
  };
  for_each_batch(rows, add_windows);
  Matrix past_the_end(lags, rows.size());
  add_windows({rows.x.rows(), rows.x.rows() + lags}, past_the_end);
  mirror_upper(total);
  return total;
}

}  // namespace fastfit
