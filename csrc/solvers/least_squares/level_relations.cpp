#include "solvers/least_squares/level_relations.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "linalg/preconditioned_cg.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// A factor's levels as nodes of a graph. Node 0 stands for the rows in no level that varies.
struct Nodes {
  Factor factor;
  std::vector<std::int32_t> of_codes;  // At code + 1.
  Index count = 0;                     // Of those that rows with weight have.
  bool has_rest = false;               // Whether node 0 is one of those.

  Index size() const { return factor.levels + 1; }
  Index of_row(Index row) const { return of_codes[factor.codes[row] + 1]; }
};

// Calls visit(row) on the rows that have weight, until it returns false.
template <class Visit>
void while_rows(const Dataset& data, const Visit& visit) {
  double scratch[kMaxBlockRows];
  for (Index first = 0; first < data.rows(); first += kMaxBlockRows) {
    const Range rows{first, std::min(first + kMaxBlockRows, data.rows())};
    const double* weights = read_weights(data.weights, rows, scratch);
    for (Index i = 0; i < rows.size(); ++i) {
      if ((!weights || weights[i] > 0) && !visit(first + i)) return;
    }
  }
}

Nodes nodes_of(const Dataset& data, const Factor& factor, const std::vector<char>& varies) {
  Nodes nodes{factor, std::vector<std::int32_t>(factor.levels + 1)};
  for (std::int32_t level = 0; level < factor.levels; ++level) {
    if (!varies[factor.first + level]) continue;
    nodes.of_codes[level + 1] = level + 1;
    ++nodes.count;
  }
  while_rows(data, [&](Index row) { return !(nodes.has_rest = nodes.of_row(row) == 0); });
  nodes.count += nodes.has_rest;
  return nodes;
}

// The groups of two factors' nodes, the second's after the first's.
class Groups {
 public:
  Groups(const Dataset& data, const Nodes& a, const Nodes& b)
      : parents_(a.size() + b.size()), count_(a.count + b.count) {
    std::iota(parents_.begin(), parents_.end(), 0);
    while_rows(data, [&](Index row) {
      const Index one = find(a.of_row(row));
      const Index other = find(a.size() + b.of_row(row));
      if (one == other) return true;
      parents_[std::max(one, other)] = static_cast<std::int32_t>(std::min(one, other));
      return --count_ > 1;
    });
  }

  Index count() const { return count_; }

  // The least node of its group.
  Index find(Index node) {
    while (parents_[node] != node) node = parents_[node] = parents_[parents_[node]];
    return node;
  }

 private:
  std::vector<std::int32_t> parents_;
  Index count_;
};

}  // namespace

// Each factor is paired with one larger factor, the one that splits it most. Its relations are then
// the first to have its levels, which makes them all independent.
LevelRelations::LevelRelations(const Dataset& data, const std::vector<char>& varies)
    : cols_(data.features()) {
  std::vector<Factor> factors;
  std::ranges::copy_if(data.x.factors(), std::back_inserter(factors),
                       [](const Factor& factor) { return !factor.values; });
  std::ranges::sort(factors, {}, [](const Factor& f) { return std::pair(-f.levels, f.first); });
  std::vector<Nodes> nodes(factors.size());
  parallel_for(std::ssize(nodes), [&](Index f) { nodes[f] = nodes_of(data, factors[f], varies); });
  std::erase_if(nodes, [](const Nodes& own) { return own.count == (own.has_rest ? 1 : 0); });

  const auto add_terms = [&](const Nodes& own, double sign, const auto& relation_of) {
    Terms terms{own.factor.first, sign, std::vector<std::int32_t>(own.factor.levels, -1)};
    for (Index node = 1; node < own.size(); ++node) {
      const Index relation = own.of_codes[node] ? relation_of(node) : -1;
      terms.relations[node - 1] = static_cast<std::int32_t>(relation);
      if (relation >= 0) ++sizes_[relation];
    }
    terms_.push_back(std::move(terms));
  };
  for (Index f = 0; f < std::ssize(nodes); ++f) {
    const Nodes& own = nodes[f];
    if (data.centre && !own.has_rest) {
      sizes_.push_back(0);
      add_terms(own, 1, [&](Index) { return count() - 1; });
    }
    if (f == 0) continue;
    std::vector<std::optional<Groups>> tried(f);
    parallel_for(f, [&](Index g) { tried[g].emplace(data, own, nodes[g]); });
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
    bool skip_one = data.centre && !own.has_rest && !nodes[best].has_rest;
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
