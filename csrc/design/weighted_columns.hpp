// A transformed copy of X, column by column, that is sparse if X is.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/design.hpp"

namespace fastfit {

class WeightedColumns {
 public:
  WeightedColumns() = default;

  // The transform's row_scale covers all the rows. A sparse X must outlive the copy.
  WeightedColumns(const Design& x, Transform transform);

  std::span<const double> values(Index j) const {
    return {values_.data() + starts_[j], values_.data() + starts_[j + 1]};
  }

  double dot(Index j, const double* v) const {
    if (dense_) return kernels().dot(&values_[starts_[j]], v, dense_rows_);
    double totals[2] = {};
    Index e = starts_[j];
    for (; e + 1 < starts_[j + 1]; e += 2) {
      totals[0] += values_[e] * v[rows_[e]];
      totals[1] += values_[e + 1] * v[rows_[e + 1]];
    }
    return totals[0] + totals[1] + (e < starts_[j + 1] ? values_[e] * v[rows_[e]] : 0);
  }

  void add_to(Index j, double factor, double* v) const {
    if (dense_) return kernels().axpy(factor, &values_[starts_[j]], v, dense_rows_);
    for (Index e = starts_[j]; e < starts_[j + 1]; ++e) v[rows_[e]] += factor * values_[e];
  }

 private:
  bool dense_ = false;
  Index dense_rows_ = 0;
  std::vector<Index> starts_;
  const std::int32_t* rows_ = nullptr;
  Vector values_;
};

}  // namespace fastfit
