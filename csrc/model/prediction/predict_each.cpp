#include "model/prediction/predict_each.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>

#include "design/dataset.hpp"
#include "model/prediction/predict.hpp"

namespace fastfit {
namespace {

constexpr Index kPackedColumns = 32 * kStrip;

// Adds each row's product with its model's coefficients to the columns of z from `lead` on.
void add_products(const Strips& x, Range cols, Index features, const ModelTable& models,
                  const std::int32_t* chosen, Matrix& z, Index lead) {
  for (Index i = 0; i < x.rows; ++i) {
    for (Index k = 0; chosen[i] >= 0 && k < models.outputs; ++k) {
      const double* coef = models.coef + (chosen[i] * models.outputs + k) * features + cols.begin;
      for_each_block({0, cols.size()}, kStrip, [&](Range part) {
        z(i, lead + k) += kernels().dot(&cell(x, i, part.begin), coef + part.begin, part.size());
      });
    }
  }
}

}  // namespace

bool predict_each(const Design& x, const ModelTable& models, const std::int32_t* chosen,
                  const Family& family, const std::optional<Column>& offset, double* out) {
  const Index lead = family.implied_scores();
  const Index outputs = models.outputs;
  const Index width = lead + outputs;
  const Scaling unscaled(kPackedColumns);
  std::atomic<bool> all_finite{true};
  for_each_chunk(partition_by_cost(x.rows(), 8 + x.cols() * outputs, kPanelRows), [&](Range chunk) {
    Panel panel(kPanelRows, std::min(x.cols(), kPackedColumns));
    Matrix z(kPanelRows, width);
    Matrix scratch(kPanelRows, width);
    for_each_block(chunk, kPanelRows, [&](Range rows) {
      const std::int32_t* own = chosen + rows.begin;
      for (Index i = 0; i < rows.size(); ++i) {
        __builtin_prefetch(models.coef + std::max(own[i], 0) * outputs * x.cols());
        __builtin_prefetch(models.intercept + std::max(own[i], 0) * outputs);
      }
      std::ranges::fill(z.values(), 0.0);
      if (offset) kernels().to_doubles(offset->from(rows.begin), rows.size(), &z(0, lead));
      for_each_block({0, x.cols()}, kPackedColumns, [&](Range cols) {
        const Strips strips = panel.view(rows.size(), {0, cols.size()});
        x.pack(rows, cols, {unscaled.shift.data(), unscaled.scale.data(), nullptr}, strips);
        add_products(strips, cols, x.cols(), models, own, z, lead);
      });

      bool has_value[kPanelRows];
      for (Index i = 0; i < rows.size(); ++i) {
        has_value[i] = own[i] >= 0 && !std::isnan(models.intercept[own[i] * outputs]);
        for (Index k = 0; has_value[i] && k < outputs; ++k) {
          if (!std::isfinite(z(i, lead + k))) all_finite = has_value[i] = false;
          z(i, lead + k) += models.intercept[own[i] * outputs + k];
        }
      }
      store_means(family, z, rows.size(), false, scratch, out + rows.begin * width);
      for (Index i = 0; i < rows.size(); ++i) {
        if (!has_value[i])
          std::fill_n(out + (rows.begin + i) * width, width,
                      std::numeric_limits<double>::quiet_NaN());
      }
    });
  });
  return all_finite;
}

}  // namespace fastfit
