// An objective whose rows are streamed or on other machines. For each pass the host gives every
// part the request, has it call sum_part(), and merges the results.
#pragma once

#include <functional>

#include "model/families/family.hpp"
#include "model/objectives/objective.hpp"

namespace fastfit {

// What a pass finds, beside the value and the gradient. Each is a method of LinearObjective.
enum class Extra : std::uint8_t {
  nothing,
  hessian,
  sparse_hessians,
  hessian_with_stops,
  extremes,
  gradient_products,
  hessian_root
};

// That, with the method's arguments.
struct Wanted {
  Extra extra = Extra::nothing;
  std::vector<Index> columns = {};
  double least_curvature = 0;
  Range outputs = {};
  double imbalance = 0;
  Vector gradient = {};
  Vector bent = {};
};

// All that a part needs to know for one pass.
struct PassRequest {
  FamilyName family;
  Index rows = 0;  // Of all parts.
  double y_shift = 0;
  ColumnSummary summary;  // Of the point's coordinates, which a solver may have moved.
  Vector ridge_variance;
  Vector point;
  Wanted wanted;
};

struct PassSums {
  // The weight, and times that the value, the mean squared derivative, the gradient and any Hessian
  // or products. Empty for no rows.
  Vector sums;
  Extremes extremes;
  Matrix root;                     // Any root of the Hessian, times √weight.
  std::vector<SparseGram> blocks;  // Over the weight of all parts.
  // These two merge by their largest entries.
  Vector bent = {};  // In every pass, where there are levels and the loss has straight parts.
  Vector stopping_ridge = {};

  void merge(const PassSums& other);
};

// `part` has this total weight, which is not zero.
PassSums sum_part(const Dataset& part, double weight, const PassRequest& request);

using RunPass = std::function<PassSums(const PassRequest&)>;

// Keeps references.
std::unique_ptr<Objective> summed_objective(const RunPass& run_pass, const Shape& shape,
                                            const Coordinates& coordinates, const Family& family);

}  // namespace fastfit
