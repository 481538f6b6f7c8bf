#include "design/weighted_columns.hpp"

#include <numeric>

#include "design/dataset.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

WeightedColumns::WeightedColumns(const Design& x, Transform transform)
    : dense_(x.sparse() == nullptr), dense_rows_(x.rows()), starts_(x.cols() + 1) {
  if (const SparseDesign* sparse = x.sparse()) {
    for (Index i = 0; i < x.rows(); ++i) {
      for (const Index j : sparse->row(i).cols) ++starts_[j + 1];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    rows_.resize(starts_.back());
    values_.resize(starts_.back());
    std::vector<Index> next = starts_;
    for (Index i = 0; i < x.rows(); ++i) {
      const auto [cols, values] = sparse->row(i);
      for (Index e = 0; e < std::ssize(cols); ++e) {
        const Index j = cols[e];
        rows_[next[j]] = i;
        values_[next[j]++] =
            (values[e] - transform.shift[j]) * transform.row_scale[i] * transform.scale[j];
      }
    }
    return;
  }
  const Index stride = padded(x.rows());
  for (Index j = 0; j <= x.cols(); ++j) starts_[j] = j * stride;
  values_.resize(stride * padded(x.cols()));
  for_each_chunk({x.cols(), 8 * kStrip}, [&](Range cols) {
    Panel panel(kPanelRows, cols.size());
    for_each_block({0, x.rows()}, kPanelRows, [&](Range rows) {
      const Strips strips = panel.view(rows.size(), {0, cols.size()});
      x.pack(rows, cols,
             {transform.shift + cols.begin, transform.scale + cols.begin,
              transform.row_scale + rows.begin},
             strips);
      kernels().unpack(strips, &values_[cols.begin * stride + rows.begin], stride);
    });
  });
}

}  // namespace fastfit
