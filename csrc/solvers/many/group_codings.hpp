// What each of many groups or windows learns of a column: its levels' counts and order, or its
// mean. A table has a row for each group, and a slot is a level or a pair of levels.
#pragma once

#include <cstdint>
#include <span>

#include "design/columns/column.hpp"

namespace fastfit {

using CodeList = std::span<const std::int32_t>;

template <class T>
struct GroupTable {
  T* values;
  Index groups;
  Index width;

  std::span<T> of(Index group) const {
    return {values + group * width, values + (group + 1) * width};
  }
};

// The cells of a column that are finite and not marked in `gaps`, which may be null.
struct PresentCells {
  Column values;
  const bool* gaps;
};

void count_by_group(CodeList groups, CodeList slots, GroupTable<std::int32_t> counts);

// NaN for a group without cells. The mean of a constant is exact.
void means_by_group(const PresentCells& cells, CodeList groups, std::span<double> means);

struct LevelOrder {
  CodeList by_text;      // Each level's place, which settles ties. Any later slot is pooled.
  const double* least;   // By group, the rows that a level needs not to be pooled.
  bool first_is_chosen;  // Level 0 then leads in each group that keeps it.
};

// Gives each slot its position among the group's levels, the commonest first, or else that of the
// group's pool, which is last, or −1 if it has none. `ranks` has one more slot than `counts`.
void rank_levels(GroupTable<const std::int32_t> counts, const LevelOrder& order,
                 GroupTable<std::int32_t> ranks);

// The table's entry for each row. A group or a slot of −1 is the last.
void look_up(GroupTable<const std::int32_t> table, CodeList groups, CodeList slots,
             std::int32_t* out);

// Takes from each row of `values` the entries that its group lists, or `absent` for a negative
// position. The groups have equal runs of the rows.
void take_along(GroupTable<const double> values, GroupTable<const std::int32_t> positions,
                double absent, GroupTable<double> out);

// Below, a window ends at each row and has lengths[row] rows. None begins before an earlier one.

// Of each window, the slots that it has and the rows of the rarest. A slot of −1 is not counted.
void scan_window_levels(CodeList slots, Index slot_count, CodeList lengths, std::int32_t* distinct,
                        std::int32_t* fewest);

// For the windows that end at these rows, which ascend.
void count_by_window(CodeList slots, CodeList lengths, CodeList ends,
                     GroupTable<std::int32_t> counts);

// As means_by_group(). No value is subtracted, so one that has left a window leaves no trace.
void means_by_window(const PresentCells& cells, CodeList lengths, double* means);

}  // namespace fastfit
