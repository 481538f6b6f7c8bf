// A transformed copy of the values that X stores, column by column.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "linalg/matrix.hpp"

namespace fastfit {

class WeightedColumns {
 public:
  WeightedColumns() = default;

  // Column j's values lie from starts[j] on. It has one for each of `dense_rows` rows or,
  // if that is zero, for the rows that `rows` lists beside the values. `rows` is not owned.
  WeightedColumns(std::vector<Index> starts, Vector values, Index dense_rows,
                  const std::int32_t* rows)
      : dense_rows_(dense_rows),
        starts_(std::move(starts)),
        rows_(rows),
        values_(std::move(values)) {}

  std::span<const double> values(Index j) const {
    return {values_.data() + starts_[j], values_.data() + starts_[j + 1]};
  }

  double dot(Index j, const double* v) const {
    if (dense_rows_ > 0) return kernels().dot(&values_[starts_[j]], v, dense_rows_);
    double totals[2] = {};
    Index e = starts_[j];
    for (; e + 1 < starts_[j + 1]; e += 2) {
      totals[0] += values_[e] * v[rows_[e]];
      totals[1] += values_[e + 1] * v[rows_[e + 1]];
    }
    return totals[0] + totals[1] + (e < starts_[j + 1] ? values_[e] * v[rows_[e]] : 0);
  }

  void add_to(Index j, double factor, double* v) const {
    if (dense_rows_ > 0) return kernels().axpy(factor, &values_[starts_[j]], v, dense_rows_);
    for (Index e = starts_[j]; e < starts_[j + 1]; ++e) v[rows_[e]] += factor * values_[e];
  }

  // Adds column j times its transpose to these columns of an upper triangle.
  void add_outer_product(Index j, Range band, Matrix& sums) const {
    const Index first = starts_[j];
    if (dense_rows_ > 0) {
      for (Index i = band.begin; i < band.end; ++i)
        kernels().axpy(values_[first + i], &values_[first], &sums(0, i), i + 1);
      return;
    }
    Index e = std::lower_bound(rows_ + first, rows_ + starts_[j + 1], band.begin) - rows_;
    for (; e < starts_[j + 1] && rows_[e] < band.end; ++e) {
      double* column = &sums(0, rows_[e]);
      const double factor = values_[e];
      for (Index above = first; above <= e; ++above)
        column[rows_[above]] += factor * values_[above];
    }
  }

 private:
  Index dense_rows_ = 0;
  std::vector<Index> starts_;
  const std::int32_t* rows_ = nullptr;
  Vector values_;
};

}  // namespace fastfit
