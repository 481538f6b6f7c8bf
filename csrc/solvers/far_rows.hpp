// A row that is 10¹² times too far out in two variables leaves them dependent to within rounding.
// The optimum would need their terms to cancel in that row beyond the digits of a double, so no
// result can be vouched for. With several classes, one column has two such variables. A row that a
// cross-entropy predicts all but perfectly does no harm.
#pragma once

#include <vector>

#include "solvers/task.hpp"

namespace fastfit {

class FarRows {
 public:
  // Keeps references. Finds none where the rows are not at hand.
  FarRows(const Source& source, const Coordinates& coordinates, const LossTraits& loss);

  // Takes back a fit's claim to have converged or to be separated, if there is such a row.
  void doubt(Fit& fit) const;

 private:
  struct Cell {
    Index row;
    Index column;
    double excess;  // How many times too far out it is.
  };

  const Design& x_;
  bool is_cross_entropy_;
  std::vector<Cell> cells_;
};

}  // namespace fastfit
