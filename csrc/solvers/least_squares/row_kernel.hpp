// AAᵀ, where A is the centred and weighted X. Columns keep their relative sizes, which the least
// norm and the penalty depend on.
#pragma once

#include <optional>

#include "design/passes/column_summary.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

struct RowKernel {
  RowKernel(const Dataset& data, const ColumnSummary& summary, bool ridge);

  double unit = 1;     // A is multiplied by this, to keep its squares in range.
  Vector multipliers;  // From scaled columns to A's; zero for a constant column.
  Vector noise;        // The length of each scaled column's rounding.
  Vector roots;        // √weight.
  Matrix products;     // The upper triangle.
  double trace = 0;
};

// Carries the kernel of a ridge from one call to the next, which must be on the same rows.
struct KeptRowKernel {
  std::optional<RowKernel> kernel;
};

}  // namespace fastfit
