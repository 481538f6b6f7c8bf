// The moments of every training set of a cross-validation, from one pass over the rows: each
// disjoint test set gets a Gram matrix under one scaling, and those add up.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "moments/moments.hpp"

namespace fastfit {

class FoldMoments {
 public:
  // `groups` are disjoint, ascending lists of rows that together cover the dataset. Throws
  // NonFinite.
  FoldMoments(const Dataset& data, const std::vector<std::span<const Index>>& groups);

  // Of all groups but one, or of all for −1. Nothing where a column's spread in those rows is lost
  // beside its distance from the shared shift.
  std::optional<Moments> without(Index group) const;

  // A group's weighted mean of (y − X·coef − intercept)².
  double mean_squared_error(Index group, std::span<const double> coef, double intercept) const;

 private:
  Shape shape_;
  Scaling scaling_;
  std::vector<Matrix> grams_;
};

}  // namespace fastfit
