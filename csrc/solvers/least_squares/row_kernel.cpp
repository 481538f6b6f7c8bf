#include "solvers/least_squares/row_kernel.hpp"

#include <algorithm>
#include <cmath>

#include "moments/normal_factor.hpp"
#include "moments/row_products.hpp"

namespace fastfit {

RowKernel::RowKernel(const Dataset& data, const ColumnSummary& summary, bool ridge)
    : multipliers(data.x.cols()),
      noise(column_noise(data, summary, ridge)),
      roots(data.rows(), 1.0) {
  data.root_weights({0, data.rows()}, roots.data());
  double longest = 0;
  for (Index j = 0; j < data.x.cols(); ++j) {
    const double length = std::sqrt(summary.squares[j]);
    if (length > noise[j]) multipliers[j] = 1 / summary.scaling.scale[j];
    longest = std::max(longest, length * multipliers[j]);
  }
  if (longest > 0) unit = std::ldexp(1.0, -std::ilogb(longest));
  scale_by(unit, multipliers);
  products = row_products(data, summary, multipliers);
  for (Index i = 0; i < data.rows(); ++i) trace += products(i, i);
}

}  // namespace fastfit
