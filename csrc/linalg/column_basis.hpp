// Which columns of a matrix are independent, and how the others are made of them.
#pragma once

#include <span>
#include <vector>

#include "linalg/matrix.hpp"

namespace fastfit {

// A[:, rest] = A[:, basis]·combination, to within the columns' noise.
struct ColumnBasis {
  std::vector<Index> basis;
  std::vector<Index> rest;
  Matrix combination;
  std::vector<Index> dependent;  // Every column that takes part in a dependency, ascending.
};

// By QR with column pivoting, on the first noise.size() columns of A. A combination v of columns
// counts as zero when ‖A·v‖ ≤ ‖noise∘v‖. The basis has at most max_rank columns.
ColumnBasis find_column_basis(const Matrix& a, std::span<const double> noise, Index max_rank);

// Exchanges columns between basis and rest until no entry of the combination exceeds 2 in size.
void exchange_until_bounded(ColumnBasis& columns);

}  // namespace fastfit
