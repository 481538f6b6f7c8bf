#include "design/weighted_columns.hpp"

#include "design/dataset.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

WeightedColumns::WeightedColumns(const Design& x, Transform transform)
    : dense_(x.sparse() == nullptr), dense_rows_(x.rows()), starts_(x.cols() + 1) {
  if (const SparseDesign* sparse = x.sparse()) {
    const auto [starts, rows, values] = sparse->transposed().arrays();
    starts_.assign(starts, starts + x.cols() + 1);
    rows_ = rows;
    values_.resize(starts_.back());
    for (Index j = 0; j < x.cols(); ++j) {
      for (Index e = starts[j]; e < starts[j + 1]; ++e) {
        values_[e] =
            (values[e] - transform.shift[j]) * transform.row_scale[rows[e]] * transform.scale[j];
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
