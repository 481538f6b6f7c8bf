#include "design/columns/level_counts.hpp"

#include <algorithm>
#include <utility>

#include "runtime/interrupt.hpp"
#include "runtime/thread_pool.hpp"

namespace fastfit {
namespace {

struct Tally {
  std::int32_t rows = 0;
  std::int32_t row_bits = 0;  // The rows' numbers, xored: the row itself, once it is alone.
};

using Tallies = std::vector<std::vector<Tally>>;  // By factor, and by code + 1.

void drop_row(std::span<const Factor> factors, std::int32_t first, Tallies& tallies,
              std::span<bool> kept) {
  std::vector<std::int32_t> waiting{first};
  while (!waiting.empty()) {
    const std::int32_t row = waiting.back();
    waiting.pop_back();
    if (!std::exchange(kept[row], false)) continue;
    for (Index f = 0; f < std::ssize(factors); ++f) {
      Tally& tally = tallies[f][factors[f].codes[row] + 1];
      tally.row_bits ^= row;
      if (--tally.rows == 1) waiting.push_back(tally.row_bits);
    }
  }
}

bool drop_levels_without_positives(std::span<const Factor> factors, const bool* is_positive,
                                   Tallies& tallies, std::span<bool> kept) {
  bool dropped = false;
  for (const Factor& factor : factors) {
    std::vector<char> has_positive(factor.levels + 1);
    for (Index i = 0; i < std::ssize(kept); ++i)
      has_positive[factor.codes[i] + 1] |= static_cast<char>(kept[i] && is_positive[i]);
    for (std::int32_t i = 0; i < std::ssize(kept); ++i) {
      if (has_positive[factor.codes[i] + 1] || !kept[i]) continue;
      drop_row(factors, i, tallies, kept);
      dropped = true;
    }
  }
  return dropped;
}

}  // namespace

std::vector<Index> drop_uninformative_rows(std::span<const Factor> factors, const bool* is_positive,
                                           std::span<bool> kept) {
  Tallies tallies(factors.size());
  parallel_for(std::ssize(factors), [&](Index f) {
    tallies[f].resize(factors[f].levels + 1);
    Tally* by_code = tallies[f].data() + 1;
    const std::int32_t* codes = factors[f].codes;
    for (std::int32_t i = 0; i < std::ssize(kept); ++i) {
      if (!kept[i]) continue;
      ++by_code[codes[i]].rows;
      by_code[codes[i]].row_bits ^= i;
    }
  });
  for (const std::vector<Tally>& of_factor : tallies) {
    for (const Tally& tally : of_factor) {
      if (tally.rows == 1) drop_row(factors, tally.row_bits, tallies, kept);
    }
  }
  while (is_positive && drop_levels_without_positives(factors, is_positive, tallies, kept))
    check_interrupt();
  std::vector<Index> levels;
  for (const std::vector<Tally>& of_factor : tallies)
    levels.push_back(std::ranges::count_if(of_factor, [](const Tally& t) { return t.rows > 0; }));
  return levels;
}

bool is_nested(const Factor& factor, const std::int32_t* clusters, std::span<const bool> kept) {
  std::vector<std::int32_t> cluster_of(factor.levels + 1, -1);
  for (Index i = 0; i < std::ssize(kept); ++i) {
    if (!kept[i]) continue;
    const std::int32_t known = std::exchange(cluster_of[factor.codes[i] + 1], clusters[i]);
    if (known >= 0 && known != clusters[i]) return false;
  }
  return true;
}

}  // namespace fastfit
