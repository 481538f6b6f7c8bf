// A row that is 10¹² times too far out in two variables leaves them dependent to within rounding.
// The optimum would need their terms to cancel in that row beyond the digits of a double, so no
// result can be vouched for. With several classes, one column has two such variables. A row in
// which the loss has saturated does no harm.
#pragma once

#include <vector>

#include "solvers/task.hpp"

namespace fastfit {

class FarRows {
 public:
  // Keeps references. Finds none where the rows are not at hand.
  FarRows(const Task& task, const ColumnSummary& summary);

  // Takes back a fit's claim to have converged or to be separated, if there is such a row.
  void mark_unproven(Fit& fit) const;

 private:
  struct Cell {
    Index row;
    Index column;
    double excess;  // How many times too far out it is.
  };

  double curvature(Index row, const LinearModel& model) const;

  const Dataset* data_;
  const Family& family_;
  double loss_size_;
  std::vector<Cell> cells_;
};

}  // namespace fastfit
