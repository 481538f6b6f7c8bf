// The one place that chooses how a fit is done, from its shape and from what its design says that
// things cost. No clock is read, so choices repeat. Each solver reads the fields that concern it.
#pragma once

#include "design/dataset.hpp"
#include "model/families/family.hpp"

namespace fastfit {

struct Workload {
  const Shape& shape;
  const Design* x;  // Null if the rows are not at hand.
  LossTraits loss;
  Index strengths = 1;  // How many penalties are to be solved in a row.
  bool has_l1 = false;
  bool has_l2 = false;
};

enum class LeastSquaresMethod : std::uint8_t { gram, row_products, iterations };

struct Plan {
  // The normal equations: the first method to try, and whether QR or iterations follow a failure.
  LeastSquaresMethod least_squares;
  bool allows_qr;

  // Whether X has too many levels of factors for methods that handle them as dense columns. Least
  // squares then tries elimination first, and a fit's tests leave the levels to Newton's method.
  bool has_many_levels;
  // Whether a ridge's equations for the rows are fewer than those that elimination leaves, as
  // with many columns of text.
  bool has_few_rows = false;

  // Smooth problems: whether a Hessian may be stored and factored.
  bool allows_hessian;
  bool by_class_blocks = false;  // Each class's own block stands in for it.
  // How many Hessian-vector products truncated Newton may take before the other methods go on.
  double most_products = 0;

  // Coordinate descent.
  bool from_moments;           // Moments replace the rows.
  bool stores_hessian;         // Sweeps run on the Hessian, and not on the columns.
  Index most_working_columns;  // Beyond this, all columns are taken; zero for no working sets.

  // Under a group penalty: whether products with a stored Hessian cost less than passes.
  bool multiplies_by_hessian = true;

  // Whether the rows near a pilot fit may be copied out, and folds may have moments of their own.
  bool takes_row_subsets;

  // Whether a linear program may have dense equations, and end on a vertex.
  bool finds_vertex;
};

Plan plan_for(const Workload& workload);

// Whether a cross-validation should keep moments for each of so many groups of rows.
bool suits_fold_moments(const Workload& workload, Index groups);

}  // namespace fastfit
