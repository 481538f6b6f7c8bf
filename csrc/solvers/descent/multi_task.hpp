// The elastic net of several targets that share their features: the L1 term is over each feature's
// norm across the targets. There is no intercept.
#pragma once

#include "design/dataset.hpp"

namespace fastfit {

struct MultiTaskRequest {
  Vector alphas;      // Descending and positive.
  bool are_relative;  // Whether they are shares of the least alpha that leaves no feature.
  double l1_ratio;
  double tol;  // Of the duality gap, over the objective at zero.
  Index max_sweeps;
};

struct MultiTaskPath {
  Vector alphas;
  Vector coefs;  // By alpha, feature and target.
  Vector gaps;
  std::vector<Index> sweeps;
  double null_objective = 0;
};

// `start` has a column for each feature. Throws NonFinite.
MultiTaskPath multi_task_path(const Dataset& data, const MultiTaskRequest& request,
                              const Matrix& start);

}  // namespace fastfit
