// Runs of adjacent columns, which the tasks of a pass take where X has too few rows to share out.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <vector>

#include "design/design.hpp"

namespace fastfit {

// Then a run is a view, and no copy.
inline bool is_wide_and_dense(const Design& x) {
  return x.cols() > std::max<Index>(x.rows(), 4096) && !x.can_gather() && x.factors().empty();
}

// A run's sums stay in cache, where those of a whole row would not, and memory is read fastest in
// long stretches.
inline Partition column_runs(const Design& x) {
  return {x.cols(), std::clamp<Index>(round_up(x.cols() / 64, kStrip), 512, 2048)};
}

inline std::unique_ptr<Design> select_run(const Design& x, Range cols) {
  std::vector<Index> columns(cols.size());
  std::iota(columns.begin(), columns.end(), cols.begin);
  return x.select(columns);
}

}  // namespace fastfit
