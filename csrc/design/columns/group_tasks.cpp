#include "design/columns/group_tasks.hpp"

#include <algorithm>
#include <vector>

#include "runtime/partition.hpp"

namespace fastfit {

void for_each_batch(const LevelRows& groups, const std::function<void(RowList)>& visit) {
  constexpr Index kBatchRows = 4096;  // Some tens of microseconds of the lightest work.
  constexpr Index kMostGroups = 64;   // Some milliseconds of the heaviest.
  std::vector<std::int32_t> rooms(groups.count());
  for (Index g = 0; g < groups.count(); ++g)
    rooms[g] = static_cast<std::int32_t>(std::max<Index>(kBatchRows - groups.size(g), 0));
  const LevelRows by_size =
      rows_by_level({rooms.data(), nullptr, 0, kBatchRows + 1}, groups.count());

  std::vector<Index> cuts{0};
  for (Index k = 0, rows = 0; k < groups.count(); ++k) {
    rows += groups.size(by_size.rows[k]);
    if (rows < kBatchRows && k + 1 - cuts.back() < kMostGroups && k + 1 < groups.count()) continue;
    cuts.push_back(k + 1);
    rows = 0;
  }
  parallel_for(std::ssize(cuts) - 1, [&](Index batch) {
    visit(RowList(by_size.rows).subspan(cuts[batch], cuts[batch + 1] - cuts[batch]));
  });
}

}  // namespace fastfit
