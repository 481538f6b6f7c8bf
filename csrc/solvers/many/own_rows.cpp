#include "solvers/many/own_rows.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fastfit {

Index GroupedRows::features_of(Index group) const {
  const Index runs = std::ssize(run_starts) - 1;
  return std::reduce(run_sizes + group * runs, run_sizes + (group + 1) * runs);
}

std::vector<Index> GroupedRows::columns_of(RowList some) const {
  const Index runs = std::ssize(run_starts) - 1;
  std::vector<Index> columns;
  for (Index run = 0; run < runs; ++run) {
    Index size = 0;
    for (const Index group : some) size = std::max(size, run_sizes[group * runs + run]);
    for (Index j = 0; j < size; ++j) columns.push_back(run_starts[run] + j);
  }
  if (columns.empty()) columns.push_back(0);
  return columns;
}

OwnRows::OwnRows(const Dataset& all, RowList rows, std::span<const Index> columns)
    : taken_(all, rows) {
  if (std::ssize(columns) == all.features()) return;
  const Dataset& taken = taken_.data();
  std::unique_ptr<Design> x = taken.x.select(columns);
  Dataset data(*x, taken.targets, taken.weights, taken.centre);
  selected_.emplace(std::move(x), std::move(data));
}

}  // namespace fastfit
