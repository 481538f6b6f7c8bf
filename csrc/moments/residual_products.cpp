#include "moments/residual_products.hpp"

#include <algorithm>

#include "design/passes/products.hpp"
#include "linalg/double_double.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

using Sums = std::vector<DoubleDouble>;

Sums sum_chunk(const Dataset& data, const Scaling& unshifted,
               const std::vector<const ScaledFit*>& fits, Range chunk) {
  const Index cols = data.ones() + 1;
  const Index capacity = std::min(padded(chunk.size()), kPanelRows);
  Panel panel(capacity, data.width());
  Matrix block(capacity + kStrip, padded(data.width()));
  Matrix lanes(2 * kStrip, cols * std::ssize(fits));
  for_each_block(chunk, kPanelRows, [&](Range rows) {
    double weights[kPanelRows] = {};
    double counted[kPanelRows] = {};
    for (Index i = 0; i < rows.size(); ++i) weights[i] = 1;
    if (data.weights) kernels().to_doubles(data.weights->from(rows.begin), rows.size(), weights);
    for (Index i = 0; i < rows.size(); ++i) counted[i] = weights[i] > 0 ? 1 : 0;
    const Strips strips = panel.view(rows.size(), {0, data.width()});
    data.pack(rows, {0, data.width()}, unshifted, counted, strips);
    kernels().unpack(strips, block.data(), block.rows());
    for (Index k = 0; k < std::ssize(fits); ++k) {
      kernels().residual_products({block.data(), block.rows(), cols}, padded(rows.size()),
                                  fits[k]->coef.data(), fits[k]->low.data(),
                                  &block(0, data.target(fits[k]->target)), weights,
                                  &lanes(0, k * cols));
    }
  });
  Sums sums(lanes.cols());
  for (Index j = 0; j < lanes.cols(); ++j) {
    for (Index lane = 0; lane < kStrip; ++lane)
      sums[j].merge({lanes(lane, j), lanes(kStrip + lane, j)});
  }
  return sums;
}

}  // namespace

Vector rounded_residual_products(const Dataset& data, const ColumnSummary& summary,
                                 const ScaledFit& fit) {
  const Vector& shift = summary.scaling.shift;
  const Vector& scale = summary.scaling.scale;
  const Index y = data.target(fit.target);
  Vector coef(padded(data.features()));
  DoubleDouble constant{fit.coef[data.ones()], fit.low[data.ones()]};
  constant.add_product(-shift[y], scale[y]);
  for (Index j = 0; j < data.features(); ++j) {
    coef[j] = fit.coef[j] * scale[j];
    constant.add_product(shift[j], coef[j]);
    constant.add_product(shift[j] * scale[j], fit.low[j]);
  }
  Vector residuals = multiply(data.x, shift, coef);
  const auto weigh = [&, level = constant.value()](Range chunk) {
    double total = 0;
    for_each_block(chunk, kMaxBlockRows, [&](Range rows) {
      double scratch[2][kMaxBlockRows];
      const double* targets = data.targets[fit.target].read(rows, scratch[0]);
      const double* weights = read_weights(data.weights, rows, scratch[1]);
      double* own = &residuals[rows.begin];
      for (Index i = 0; i < rows.size(); ++i) {
        const double residual = (targets[i] - shift[y]) * scale[y] - level - own[i];
        own[i] = !weights ? residual : weights[i] > 0 ? weights[i] * residual : 0;
      }
      total += kernels().total(own, rows.size());
    });
    return total;
  };
  const double total = reduce_chunks(partition_by_cost(data.rows(), 4, kMaxBlockRows), weigh,
                                     [](double& sum, double part) { sum += part; });
  Vector products = project(data.x, shift, residuals);
  products.resize(data.ones() + 1);
  for (Index j = 0; j < data.features(); ++j)
    products[j] = products[j] * scale[j] - summary.offset[j] * total;
  products.back() = total;
  return products;
}

std::vector<Vector> residual_products(const Dataset& data, const ColumnSummary& summary,
                                      const std::vector<const ScaledFit*>& fits) {
  // Subtracting a shift would round; it comes off the sums instead.
  Scaling unshifted = summary.scaling;
  std::ranges::fill(unshifted.shift, 0.0);
  const Index cols = data.ones() + 1;
  const Sums sums = reduce_chunks(
      partition_by_cost(data.rows(), 2 * cols * std::ssize(fits), 4 * kPanelRows),
      [&](Range chunk) { return sum_chunk(data, unshifted, fits, chunk); },
      [](Sums& total, const Sums& part) {
        for (Index j = 0; j < std::ssize(total); ++j) total[j].merge(part[j]);
      });
  std::vector<Vector> results(fits.size(), Vector(cols));
  for (Index k = 0; k < std::ssize(fits); ++k) {
    const DoubleDouble total = sums[k * cols + data.ones()];
    for (Index j = 0; j < cols; ++j) {
      DoubleDouble product = sums[k * cols + j];
      const double shift = summary.scaling.shift[j] * summary.scaling.scale[j];
      product.add_product(-shift, total.high);
      product.add_product(-shift, total.low);
      product.add_product(-summary.offset[j], total.value());
      results[k][j] = product.value();
    }
  }
  return results;
}

}  // namespace fastfit
