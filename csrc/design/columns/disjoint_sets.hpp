// The groups that edges join a graph's nodes into (union–find).
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "runtime/index.hpp"

namespace fastfit {

class DisjointSets {
 public:
  explicit DisjointSets(Index nodes) : parents_(nodes) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  // The least node of its group.
  Index find(Index node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

  // Returns false if they were in one group already.
  bool join(Index a, Index b) {
    const Index one = find(a);
    const Index other = find(b);
    if (one == other) return false;
    parents_[std::max(one, other)] = static_cast<std::int32_t>(std::min(one, other));
    return true;
  }

 private:
  std::vector<std::int32_t> parents_;
};

}  // namespace fastfit
