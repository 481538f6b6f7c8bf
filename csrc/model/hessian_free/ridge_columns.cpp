#include "model/hessian_free/ridge_columns.hpp"

#include <algorithm>
#include <utility>

namespace fastfit {

RidgeColumns ridge_columns(Gathers x, const Coordinates& coordinates, const Vector& ridge,
                           std::span<const Index> chosen) {
  const Index count = x.columns.count();
  RidgeColumns columns{std::move(x), Vector(count + 1), Vector(count + 1), Vector(count + 1)};
  columns.x.columns.sum_evenly({.value_time = 5}, [&](const Gather::Block& block) {
    for (Index k = block.lines.begin; k < block.lines.end; ++k) {
      const Index j = chosen.empty() ? k : chosen[k];
      columns.ridge[k] = ridge[j];
      columns.means[k] = coordinates.offset(j);
      columns.variances[k] = coordinates.is_free(j) ? square(coordinates.standard_deviation(j)) : 0;
    }
  });
  columns.variances[count] = coordinates.has_intercept() ? 1 : 0;
  return columns;
}

// By the median of some columns, so that a few in wild units do not decide it.
double typical_row_length(const RidgeColumns& columns) {
  constexpr Index kSampled = 256;
  const Gather& by_columns = columns.x.columns;
  const Index all_entries = by_columns.entries({0, by_columns.count()});
  Vector lengths;
  const Index spacing = ceil_div(by_columns.count(), kSampled);
  for (Index j = 0; j < by_columns.count(); j += spacing) {
    // Hashed features leave most columns empty.
    while (j + 1 < by_columns.count() && columns.variances[j] == 0) ++j;
    if (columns.variances[j] == 0 || columns.ridge[j] == 0) continue;
    lengths.push_back(columns.variances[j] / columns.ridge[j] * all_entries /
                      by_columns.entries({j, j + 1}));
  }
  if (lengths.empty()) return 0;
  const auto middle = lengths.begin() + std::ssize(lengths) / 2;
  std::ranges::nth_element(lengths, middle);
  return *middle;
}

}  // namespace fastfit
