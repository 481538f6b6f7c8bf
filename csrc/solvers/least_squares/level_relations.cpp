#include "solvers/least_squares/level_relations.hpp"

#include <algorithm>
#include <utility>

#include "design/columns/disjoint_sets.hpp"
#include "linalg/preconditioned_cg.hpp"
#include "runtime/partition.hpp"
#include "solvers/least_squares/level_pairs.hpp"

namespace fastfit {
namespace {

// A factor's levels as nodes of a graph. Node 0 stands for the rows in no level that varies.
struct Nodes {
  Index factor;  // In Shape::factors.
  Range columns;
  std::vector<std::int32_t> of_codes;  // At code + 1.
  Index count = 0;                     // Of those that rows with weight have.
  bool has_rest = false;               // Whether node 0 is one of those.

  Index size() const { return columns.size() + 1; }
  Index of_code(Index code) const { return of_codes[code + 1]; }
};

template <class Pairs>
Nodes nodes_of(const Pairs& pairs, Index factor, Range columns, const std::vector<char>& varies) {
  Nodes nodes{factor, columns, std::vector<std::int32_t>(columns.size() + 1)};
  for (std::int32_t level = 0; level < columns.size(); ++level) {
    if (!varies[columns.begin + level]) continue;
    nodes.of_codes[level + 1] = level + 1;
    ++nodes.count;
  }
  pairs.each(factor, factor, [&](Index code, Index) {
    nodes.has_rest |= nodes.of_code(code) == 0;
    return !nodes.has_rest;
  });
  nodes.count += nodes.has_rest;
  return nodes;
}

// The groups of two factors' nodes, the second's after the first's.
class Groups {
 public:
  template <class Pairs>
  Groups(const Pairs& pairs, const Nodes& a, const Nodes& b)
      : sets_(a.size() + b.size()), count_(a.count + b.count) {
    pairs.each(a.factor, b.factor, [&](Index code_a, Index code_b) {
      return !sets_.join(a.of_code(code_a), a.size() + b.of_code(code_b)) || --count_ > 1;
    });
  }

  Index count() const { return count_; }
  Index find(Index node) { return sets_.find(node); }

 private:
  DisjointSets sets_;
  Index count_;
};

}  // namespace

LevelRelations::LevelRelations(const Dataset& data, const std::vector<char>& varies)
    : cols_(data.features()) {
  find(data, PairsInRows(data), varies);
}

LevelRelations::LevelRelations(const Shape& shape, const SparseGram& gram, const Scaling& scaling,
                               const std::vector<char>& varies)
    : cols_(shape.features()) {
  find(shape, PairsInGram(shape, gram, scaling), varies);
}

// Each factor is paired with one larger factor, the one that splits it most. Its relations are then
// the first to have its levels, which makes them all independent.
template <class Pairs>
void LevelRelations::find(const Shape& shape, const Pairs& pairs, const std::vector<char>& varies) {
  std::vector<Index> order;
  for (Index f = 0; f < std::ssize(shape.factors); ++f) {
    if (shape.factors[f].are_indicators) order.push_back(f);
  }
  const auto columns_of = [&](Index f) { return shape.factors[f].columns; };
  std::ranges::sort(order, {}, [&](Index f) { return std::pair(-columns_of(f).size(), f); });
  std::vector<Nodes> nodes(order.size());
  parallel_for(std::ssize(nodes), [&](Index k) {
    nodes[k] = nodes_of(pairs, order[k], columns_of(order[k]), varies);
  });
  std::erase_if(nodes, [](const Nodes& own) { return own.count == (own.has_rest ? 1 : 0); });

  const auto add_terms = [&](const Nodes& own, double sign, const auto& relation_of) {
    Terms terms{own.columns.begin, sign, std::vector<std::int32_t>(own.columns.size(), -1)};
    for (Index node = 1; node < own.size(); ++node) {
      const Index relation = own.of_codes[node] ? relation_of(node) : -1;
      terms.relations[node - 1] = static_cast<std::int32_t>(relation);
      if (relation >= 0) ++sizes_[relation];
    }
    terms_.push_back(std::move(terms));
  };
  for (Index f = 0; f < std::ssize(nodes); ++f) {
    const Nodes& own = nodes[f];
    if (shape.centre && !own.has_rest) {
      sizes_.push_back(0);
      add_terms(own, 1, [&](Index) { return count() - 1; });
    }
    if (f == 0) continue;
    std::vector<std::unique_ptr<Groups>> tried(f);
    parallel_for(f, [&](Index g) { tried[g] = std::make_unique<Groups>(pairs, own, nodes[g]); });
    const auto usable = [&](Index g) {
      return tried[g]->count() - (own.has_rest || nodes[g].has_rest);
    };
    Index best = 0;
    for (Index g = 1; g < f; ++g) best = usable(g) > usable(best) ? g : best;
    Groups& groups = *tried[best];

    // No group with a node 0 gives a relation. Without such a node, all the groups together add up
    // to what the two factors' relations with the ones say already.
    std::vector<Index> relations(own.size() + nodes[best].size(), -1);
    const Index other_rest = groups.find(own.size());
    bool skip_one = shape.centre && !own.has_rest && !nodes[best].has_rest;
    for (Index node = 1; node < own.size(); ++node) {
      const bool leads = own.of_codes[node] && groups.find(node) == node && node != other_rest;
      if (!leads || std::exchange(skip_one, false)) continue;
      relations[node] = count();
      sizes_.push_back(0);
    }
    if (std::ranges::max(relations) < 0) continue;
    add_terms(own, 1, [&](Index node) { return relations[groups.find(node)]; });
    add_terms(nodes[best], -1,
              [&](Index node) { return relations[groups.find(own.size() + node)]; });
  }
}

void LevelRelations::mark_columns(std::vector<char>& flags) const {
  for (const Terms& terms : terms_) {
    for (Index level = 0; level < std::ssize(terms.relations); ++level) {
      if (terms.relations[level] >= 0) flags[terms.first + level] = 1;
    }
  }
}

Vector LevelRelations::products_with(const Vector& coef) const {
  Vector products(count());
  for (const auto& [first, sign, relations] : terms_) {
    for (Index level = 0; level < std::ssize(relations); ++level) {
      if (relations[level] >= 0) products[relations[level]] += sign * coef[first + level];
    }
  }
  return products;
}

void LevelRelations::add_to(Vector& coef, const Vector& amounts) const {
  for (const auto& [first, sign, relations] : terms_) {
    for (Index level = 0; level < std::ssize(relations); ++level) {
      if (relations[level] >= 0) coef[first + level] += sign * amounts[relations[level]];
    }
  }
}

void LevelRelations::remove_from(Vector& coef) const {
  if (count() == 0) return;
  const auto multiply = [&](const Vector& amounts) {
    Vector combined(cols_);
    add_to(combined, amounts);
    return products_with(combined);
  };
  const auto precondition = [&](Vector v) {
    for (Index k = 0; k < count(); ++k) v[k] /= sizes_[k];
    return v;
  };
  Vector amounts = preconditioned_cg(multiply, precondition, products_with(coef), {1e-13, 2000}).x;
  scale_by(-1, amounts);
  add_to(coef, amounts);
}

}  // namespace fastfit
