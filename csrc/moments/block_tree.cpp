#include "moments/block_tree.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/partition.hpp"

namespace fastfit {

BlockTree::BlockTree(const Dataset& data, LaneShape shape, Index block_rows, Index longest_range,
                     double decay)
    : data_(data), shape_(shape), block_rows_(block_rows), decay_(decay) {
  for (Index rows = block_rows; rows <= std::min(longest_range, data.rows()); rows *= 2) {
    levels_.empty() ? add_leaves() : add_level();
    decays_.push_back(std::pow(decay, rows));
  }
}

void BlockTree::add_leaves() {
  Matrix leaves(LaneMoments::lane_size(shape_), data_.rows() / block_rows_);
  for_each_chunk(partition_by_cost(leaves.cols(), block_rows_ * leaves.rows(), kStrip),
                 [&](Range chunk) {
                   LaneRows rows(data_.features());
                   LaneMoments moments(shape_);
                   for_each_block(chunk, kStrip, [&](Range blocks) {
                     std::array<Range, kStrip> ranges{};
                     for (Index b = blocks.begin; b < blocks.end; ++b)
                       ranges[b - blocks.begin] = {b * block_rows_, (b + 1) * block_rows_};
                     sum_rows(ranges, moments, rows);
                     for (Index b = blocks.begin; b < blocks.end; ++b)
                       moments.store_lane(b - blocks.begin, leaves.column(b));
                   });
                 });
  levels_.push_back(std::move(leaves));
}

void BlockTree::add_level() {
  const Matrix& below = levels_.back();
  Matrix level(below.rows(), below.cols() / 2);
  for_each_chunk(partition_by_cost(level.cols(), 4 * level.rows(), kStrip), [&](Range chunk) {
    LaneMoments earlier(shape_);
    LaneMoments later(shape_);
    for_each_block(chunk, kStrip, [&](Range nodes) {
      for (Index k = nodes.begin; k < nodes.end; ++k) {
        earlier.load_lane(k - nodes.begin, below.column(2 * k));
        later.load_lane(k - nodes.begin, below.column(2 * k + 1));
      }
      earlier.set_merged(earlier, in_every_lane(decays_.back()), later);
      for (Index k = nodes.begin; k < nodes.end; ++k)
        earlier.store_lane(k - nodes.begin, level.column(k));
    });
  });
  levels_.push_back(std::move(level));
}

// Of at most a block's rows. All lanes end at the last step, so that none decays after its end.
void BlockTree::sum_rows(const std::array<Range, kStrip>& ranges, LaneMoments& total,
                         LaneRows& rows) const {
  const Index steps = std::ranges::max(ranges, {}, &Range::size).size();
  rows.clear(steps);
  for (Index lane = 0; lane < kStrip; ++lane)
    rows.read(data_, ranges[lane], lane, steps - ranges[lane].size());
  const LaneValues decay = in_every_lane(decay_);
  total.clear();
  for (Index step = 0; step < steps; ++step) total.set_with_row(total, decay, rows.at(step));
}

void BlockTree::sum(const std::array<Range, kStrip>& ranges, LaneMoments& total, LaneRows& rows,
                    LaneMoments& node) const {
  std::array<Range, kStrip> before_blocks{};
  std::array<Range, kStrip> blocks{};
  for (Index lane = 0; lane < kStrip; ++lane) {
    const Range range = ranges[lane];
    if (range.size() == 0) continue;
    blocks[lane] = {ceil_div(range.begin, block_rows_), range.end / block_rows_};
    before_blocks[lane] = {range.begin, blocks[lane].begin * block_rows_};
  }
  sum_rows(before_blocks, total, rows);

  // Each lane takes the largest node that starts at its next block and fits.
  while (std::ranges::max(blocks, {}, &Range::size).size() > 0) {
    LaneValues decays = kUnscaled;
    node.clear();
    for (Index lane = 0; lane < kStrip; ++lane) {
      Range& left = blocks[lane];
      if (left.size() == 0) continue;
      const std::size_t fitting = std::bit_floor(static_cast<std::size_t>(left.size()));
      const int level = std::countr_zero(static_cast<std::size_t>(left.begin) | fitting);
      node.load_lane(lane, levels_[level].column(left.begin >> level));
      decays[lane] = decays_[level];
      left.begin += Index{1} << level;
    }
    total.set_merged(total, decays, node);
  }
}

}  // namespace fastfit
