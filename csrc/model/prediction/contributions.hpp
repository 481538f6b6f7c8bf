// What each of a table's columns adds to a linear predictor, measured from a reference row.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "design/columns/column.hpp"
#include "runtime/memory.hpp"

namespace fastfit {

// Adds share·(its part of the predictor in a row − that in the reference row) to one column's
// contribution. Its part is coef[first + code]·value, or zero where the code is −1. With no
// codes, a term of several features is a curve, and its values are positions.
struct ContributionTerm {
  const std::int32_t* codes;     // Null for a number, whose code is 0.
  std::optional<Column> values;  // Absent for a category, whose value is 1.
  Index first;
  Index size;
  std::int32_t reference_code;
  double reference_value;
  Index column;
  double share;
};

// A view: the caller owns the memory.
struct ContributionInput {
  std::vector<ContributionTerm> terms;
  Index rows;
  Index columns;
  const double* coef;  // outputs × features, by rows.
  Index outputs;
  Index features;
};

// Returns rows × columns × outputs values, by rows. Throws NonFinite.
Buffer<double> sum_contributions(const ContributionInput& input);

// Both are count × rows. Where too few contributions differ from zero, the rest have the column
// after the last.
struct Strongest {
  Buffer<std::int32_t> columns;
  Buffer<double> values;
};

// For each row, finds the `count` contributions to its own output that are largest in size, the
// earlier column first among equals. Unless `sign` is 0, only those of that sign count. Throws
// NonFinite.
Strongest find_strongest(const ContributionInput& input, const std::int32_t* row_outputs,
                         Index count, int sign);

}  // namespace fastfit
