#include "moments/moments.hpp"

#include <algorithm>
#include <utility>

#include "design/passes/gram.hpp"

namespace fastfit {

Moments moments_from_gram(const Shape& shape, const Scaling& scaling, Matrix cross) {
  const Index width = shape.width();
  const Index ones = shape.ones();
  Vector sums(width);
  Vector squares(width);
  for (Index j = 0; j < width; ++j) {
    sums[j] = cross(std::min(j, ones), std::max(j, ones));
    squares[j] = cross(j, j);
  }
  ColumnSummary columns = summary_from_sums(shape, scaling, sums, squares);
  for (Index j = 0; shape.centre && j < width; ++j) {
    kernels().axpy(-columns.offset[j], sums.data(), &cross(0, j), j + 1);
  }
  return {std::move(columns), std::move(cross)};
}

Moments with_checked_scaling(const Dataset& data,
                             const std::function<Moments(const Scaling&)>& sum) {
  Moments moments = sum(guess_scaling(data));
  if (well_scaled(moments.columns, data.width())) return moments;
  const Scaling scaling = summarize_columns(data).scaling;
  // An unchanged scaling means that only a column of zeros looked badly scaled.
  const Scaling& guess = moments.columns.scaling;
  if (scaling.shift == guess.shift && scaling.scale == guess.scale) return moments;
  moments = {};
  return sum(scaling);
}

Moments compute_moments(const Dataset& data) {
  return with_checked_scaling(data, [&](const Scaling& scaling) {
    return moments_from_gram(data, scaling, gram_matrix(data, scaling));
  });
}

}  // namespace fastfit
