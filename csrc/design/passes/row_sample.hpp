// All rows, or an evenly spread share of them, as blocks that a packed panel can hold.
#pragma once

#include <algorithm>

#include "design/dataset.hpp"

namespace fastfit {

struct RowSample {
  Range rows;
  Index every = 1;  // One block in this many is taken.

  Index blocks() const { return ceil_div(ceil_div(rows.size(), kPanelRows), every); }

  // Empty past the last block.
  Range block(Index k) const {
    const Index begin = std::min(rows.end, rows.begin + k * every * kPanelRows);
    return {begin, std::min(rows.end, begin + kPanelRows)};
  }

  RowSample slice(Range of_blocks) const {
    return {{block(of_blocks.begin).begin, block(of_blocks.end).begin}, every};
  }
};

}  // namespace fastfit
