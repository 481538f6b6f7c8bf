#include "solvers/descent/support_descent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/entries.hpp"

namespace fastfit {
namespace {

// The upper triangle. `places` gives each column's row in it, or −1.
Matrix dense_block(const SparseGram& gram, const std::vector<Index>& places, Index size) {
  const GramPattern& pattern = *gram.pattern;
  std::vector<Index> by_position(pattern.size());
  for (Index at = 0; at < pattern.size(); ++at) by_position[at] = places[pattern.columns[at]];
  Matrix block(size, size);
  for_each_chunk(partition_by_cost(pattern.size(), size), [&](Range chunk) {
    for (Index at = chunk.begin; at < chunk.end; ++at) {
      const Index j = by_position[at];
      if (j < 0) continue;
      const auto put = [&](Index other, double value) {
        if (const Index i = by_position[other]; i >= 0)
          block(std::min(i, j), std::max(i, j)) = value;
      };
      put(at, gram.diagonal[at]);
      if (at < pattern.corner) {
        for (Index other = 0; other < at; ++other) put(other, gram.corner(other, at));
        continue;
      }
      for (Index e = pattern.entries(at).begin; e < pattern.entries(at).end; ++e)
        put(pattern.positions[e], gram.values[e]);
    }
  });
  return block;
}

}  // namespace

// An alpha takes some sweeps of the block, or some tens of products with the sparse matrix, whose
// entries cost three times as much.
Index SupportDescent::most_columns() const {
  constexpr double kMostRatio = 16;
  constexpr double kMostColumns = 2500;  // 50 MB.
  const double entries = std::ssize(gram_->values) + std::ssize(gram_->corner.values());
  return static_cast<Index>(std::min(std::sqrt(kMostRatio * entries), kMostColumns));
}

void SupportDescent::take(std::vector<Index> columns) {
  std::ranges::sort(columns);
  const Coordinates chosen = coordinates_.select(columns);
  columns.push_back(coordinates_.features());
  std::vector<Index> places(coordinates_.size(), -1);
  for (Index k = 0; k < std::ssize(columns); ++k) places[columns[k]] = k;
  for (Index& variable : variables_) variable = places[variable];
  model_.renumber(variables_, std::ssize(columns), [&] {
    Matrix hessian = dense_block(*gram_, places, std::ssize(columns));
    chosen.transform_gram(hessian);
    return hessian;
  });
  variables_ = std::move(columns);
}

std::optional<Vector> SupportDescent::minimize(const SeparablePenalty& penalty, const Point& from,
                                               double accuracy, Index rounds) {
  // Above one, a column is in use or would leave zero.
  Vector entry_ratio(coordinates_.features());
  std::vector<Index> needed;
  for (Index j = 0; j < coordinates_.features(); ++j) {
    if (!coordinates_.is_free(j)) continue;
    const double descent = penalty.descent(j, from.gradient[j]);
    entry_ratio[j] = from.x[j] != 0 || penalty.l1()[j] == 0 ? INFINITY : descent / penalty.l1()[j];
    if (entry_ratio[j] > 1) needed.push_back(j);
  }
  if (std::ssize(needed) > most_columns()) {
    variables_.clear();
    model_ = {};
    return std::nullopt;
  }
  if (variables_.empty() || !std::ranges::includes(variables_, needed)) {
    // With a third to spare, all of a path's blocks together cost about twice its last.
    const Index count =
        std::min({std::ssize(needed) * 4 / 3 + 50, most_columns(), coordinates_.features()});
    std::vector<Index> columns(entry_ratio.size());
    std::iota(columns.begin(), columns.end(), 0);
    std::ranges::nth_element(columns, columns.begin() + count, {},
                             [&](Index j) { return std::pair(-entry_ratio[j], j); });
    columns.resize(count);
    take(std::move(columns));
  }

  std::vector<Interval> bounds(penalty.all_bounds().empty() ? 0 : variables_.size());
  for (Index k = 0; k < std::ssize(bounds); ++k) bounds[k] = penalty.bounds(variables_[k]);
  const SeparablePenalty own(penalty.strength(), entries_at(penalty.l1(), variables_),
                             entries_at(penalty.ridge(), variables_), std::move(bounds));
  const Vector found = model_.minimize(own, entries_at(from.x, variables_),
                                       entries_at(from.gradient, variables_), accuracy, rounds);
  Vector x = from.x;
  for (Index k = 0; k < std::ssize(found); ++k) x[variables_[k]] = found[k];
  return x;
}

}  // namespace fastfit
