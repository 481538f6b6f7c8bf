// A preconditioner for the Schur complement where a few products outweigh the rest, as they do late
// in an interior-point method. The levels of the two largest factors are the nodes of a graph, and
// their products its edges. This keeps the whole diagonal and the edges of a heaviest spanning
// forest, whose Cholesky factor has no fill.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/passes/sparse_gram.hpp"

namespace fastfit {

class SpanningForest {
 public:
  // `levels` are positions that share no row. `diagonal` is SchurSolver's, with zeros for the held.
  SpanningForest(const SparseGram& gram, Range levels, const Vector& diagonal, double jitter);

  // By position. Writes only those levels' entries.
  void solve(std::span<const double> v, std::span<double> solved) const;

 private:
  // Nodes are the levels, and then the eliminated levels that join several of them.
  struct Link {
    std::int32_t child;
    std::int32_t parent;
    double multiplier;
  };

  Range levels_;
  std::vector<Link> links_;  // Children come before their parents.
  Vector inverse_pivots_;    // By node.
};

}  // namespace fastfit
