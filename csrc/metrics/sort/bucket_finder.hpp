// Finds each rank's bucket by table, in place of a search among all the splitters.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/index.hpp"

namespace fastfit {

// The splitters' range is cut into equal zones, and each zone into as many cells as its splitters
// need. A cell names its first bucket, and a binary search covers the splitters inside it. As a
// rule there are none, and the search has no step.
class BucketFinder {
 public:
  // The splitters are as in ScoreSample. They are moved to the start of their cells, where that
  // keeps the buckets small.
  explicit BucketFinder(std::vector<std::uint64_t>& splitters);

  // How many splitters are at most each of up to kScoreBlock ranks.
  void find(const std::uint64_t* ranks, Index count, std::uint16_t* buckets) const;

 private:
  struct Zone {
    std::uint32_t offset;  // From the rank's shifted distance to its cell, modulo 2³².
    std::uint32_t shift;
  };

  void cut_zones(const std::vector<std::uint64_t>& splitters);
  std::size_t crowd_cell_of(std::uint64_t rank) const;
  std::size_t cut_crowd(const std::vector<std::uint64_t>& splitters, std::uint64_t crowd);
  std::uint32_t cell_of(std::uint64_t rank) const;
  std::uint64_t cell_start(std::uint64_t rank) const;

  std::uint64_t low_ = 0;
  std::uint64_t high_ = 0;
  int zone_shift_ = 0;
  Index first_step_ = 0;
  std::vector<Zone> zones_;
  std::vector<std::uint16_t> first_buckets_;
  std::vector<std::uint64_t> last_ranks_;  // Of each bucket, and padded for the search.
  // Saturated probabilities crowd ever closer to 1, which no even cells can part. These cells widen
  // with the distance from the rank `crowd_`. There are none unless the search would be long.
  std::uint64_t crowd_ = 0;
  std::vector<std::uint16_t> crowd_buckets_;
};

}  // namespace fastfit
