#include "moments/spanning_forest.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "design/columns/disjoint_sets.hpp"
#include "design/columns/factor.hpp"

namespace fastfit {
namespace {

// Both ends are counted from the first of the levels.
struct Edge {
  std::int32_t level;
  std::int32_t eliminated;
  double value;
};

// Kruskal's method. Weights within a fifth of each other count as equal, so a counting sort serves.
std::vector<Edge> heaviest_forest(const SparseGram& gram, Range levels, const Vector& diagonal) {
  constexpr int kDroppedBits = 50;
  constexpr std::int32_t kRanks = 1 << (63 - kDroppedBits);
  const GramPattern& pattern = *gram.pattern;
  Buffer<Edge> edges;
  Buffer<std::int32_t> ranks;
  edges.reserve(gram.values.size());
  ranks.reserve(gram.values.size());
  for (Index at = pattern.diagonal_from; at < pattern.size(); ++at) {
    const Range list = diagonal[at] > 0 ? pattern.entries(at) : Range{};
    for (Index e = list.end - 1; e >= list.begin && pattern.positions[e] >= levels.begin; --e) {
      if (diagonal[pattern.positions[e]] == 0) continue;
      const auto bits = std::bit_cast<std::uint64_t>(std::abs(gram.values[e]));
      ranks.push_back(kRanks - 1 - static_cast<std::int32_t>(bits >> kDroppedBits));
      edges.push_back({static_cast<std::int32_t>(pattern.positions[e] - levels.begin),
                       static_cast<std::int32_t>(at - levels.begin), gram.values[e]});
    }
  }
  std::vector<Edge> forest;
  if (edges.empty()) return forest;
  const Index nodes = pattern.size() - levels.begin;
  DisjointSets trees(nodes);
  const LevelRows by_rank = rows_by_level({ranks.data(), nullptr, 0, kRanks}, std::ssize(ranks));
  for (const std::int32_t k : by_rank.rows) {
    if (trees.join(edges[k].level, edges[k].eliminated)) forest.push_back(edges[k]);
    if (std::ssize(forest) == nodes - 1) break;
  }
  return forest;
}

}  // namespace

SpanningForest::SpanningForest(const SparseGram& gram, Range levels, const Vector& diagonal,
                               double jitter)
    : levels_(levels) {
  std::vector<Edge> edges = heaviest_forest(gram, levels, diagonal);
  const std::span<const double> whole = std::span(diagonal).subspan(levels.begin);
  std::vector<std::int32_t> counts(whole.size());
  for (const Edge& edge : edges) ++counts[edge.eliminated];

  // An eliminated leaf only lowers its parent's pivot, as a solve has a zero there.
  struct Node {
    double pivot;
    double least;
    std::int32_t degree = 0;
    std::int32_t edge_bits = 0;  // Its edges' numbers, xored: the edge itself, once it is alone.
  };
  std::vector<Node> nodes;
  const auto add_node = [&](double entry) {
    nodes.push_back({entry * (1 + jitter), entry * jitter});
    return static_cast<std::int32_t>(nodes.size() - 1);
  };
  for (const double entry : whole.first(levels.size())) add_node(entry);
  std::vector<std::int32_t> node_of(whole.size(), -1);
  for (std::int32_t k = 0; k < std::ssize(edges); ++k) {
    auto& [level, eliminated, value] = edges[k];
    if (counts[eliminated] == 1) {
      nodes[level].pivot -= square(value) / whole[eliminated];
      continue;
    }
    if (node_of[eliminated] < 0) node_of[eliminated] = add_node(whole[eliminated]);
    eliminated = node_of[eliminated];
    for (const std::int32_t end : {level, eliminated}) {
      ++nodes[end].degree;
      nodes[end].edge_bits ^= k;
    }
  }

  const auto inverse_pivot = [](const Node& node) {
    return node.least > 0 ? 1 / std::max(node.pivot, node.least) : 0;
  };
  for (std::int32_t leaf = 0; leaf < std::ssize(nodes); ++leaf) {
    for (std::int32_t child = leaf; nodes[child].degree == 1; child = links_.back().parent) {
      const Edge& edge = edges[nodes[child].edge_bits];
      const std::int32_t parent = edge.level ^ edge.eliminated ^ child;
      links_.push_back({child, parent, edge.value * inverse_pivot(nodes[child])});
      nodes[parent].pivot -= links_.back().multiplier * edge.value;
      nodes[parent].edge_bits ^= nodes[child].edge_bits;
      --nodes[parent].degree;
      --nodes[child].degree;
    }
  }
  inverse_pivots_.resize(nodes.size());
  std::ranges::transform(nodes, inverse_pivots_.begin(), inverse_pivot);
}

void SpanningForest::solve(std::span<const double> v, std::span<double> solved) const {
  Vector x(inverse_pivots_.size());
  std::copy_n(&v[levels_.begin], levels_.size(), x.begin());
  for (const auto& [child, parent, multiplier] : links_) x[parent] -= multiplier * x[child];
  for (Index node = 0; node < std::ssize(x); ++node) x[node] *= inverse_pivots_[node];
  for (auto link = links_.rbegin(); link != links_.rend(); ++link)
    x[link->child] -= link->multiplier * x[link->parent];
  std::copy_n(x.begin(), levels_.size(), &solved[levels_.begin]);
}

}  // namespace fastfit
