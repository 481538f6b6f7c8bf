// A column's distribution, in a form that adds up over parts and does not depend on the rows' order
// or on how they are parted. Values are counted by the leading bits of their doubles, with as many
// bits as leave few enough bins. So a column of few distinct values is counted exactly.
#pragma once

#include <optional>

#include "design/columns/column.hpp"

namespace fastfit {

// Quantiles of ordinary columns are then right to a thousandth of the rows.
constexpr Index kMostValueBins = 1 << 13;

struct ValueCounts {
  Vector values;  // The least of each bin, ascending.
  Vector counts;
  int dropped_bits;
  double greatest;
};

// Passes over what is not finite. To add up earlier results, give their values and whole counts,
// and the most bits that any has dropped.
ValueCounts count_values(const Column& values, const std::optional<Column>& counts,
                         int dropped_bits);

}  // namespace fastfit
