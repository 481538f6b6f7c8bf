// The moments of any range of a table's rows, from a binary tree over its blocks. A row's weight is
// multiplied by `decay` for each later row of the range.
#pragma once

#include <vector>

#include "moments/lane_moments.hpp"

namespace fastfit {

class BlockTree {
 public:
  // Keeps a reference. A block has at most LaneRows::kMostSteps rows.
  BlockTree(const Dataset& data, LaneShape shape, Index block_rows, Index longest_range,
            double decay);

  // A range for each lane, which is empty or ends with a block. The last two are scratch.
  void sum(const std::array<Range, kStrip>& ranges, LaneMoments& total, LaneRows& rows,
           LaneMoments& node) const;

 private:
  void add_leaves();
  void add_level();
  void sum_rows(const std::array<Range, kStrip>& ranges, LaneMoments& total, LaneRows& rows) const;

  const Dataset& data_;
  LaneShape shape_;
  Index block_rows_;
  double decay_;
  std::vector<Matrix> levels_;  // A column of level k is one lane's moments of 2ᵏ blocks.
  Vector decays_;               // Over the rows of such a column.
};

}  // namespace fastfit
