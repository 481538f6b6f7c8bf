#include "metrics/labels.hpp"

#include <algorithm>
#include <cstdint>
#include <map>

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

std::vector<Index> distinct_rows(const Column& labels, Index most) {
  constexpr Index kBlock = 512;
  using FirstRows = std::map<std::uint64_t, Index>;
  const auto search_chunk = [&](Range chunk) {
    FirstRows found;
    std::uint64_t keys[kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      if (std::ssize(found) > most) return;
      if (!kernels().to_keys(labels.from(rows.begin), rows.size(), keys)) throw NonFinite();
      // With a few labels, counting each is far quicker than looking every row up.
      Index known = 0;
      if (std::ssize(found) <= 16) {
        for (const auto& entry : found)
          known += kernels().count_equal(keys, rows.size(), entry.first);
      }
      for (Index i = 0; known < rows.size() && i < rows.size(); ++i) {
        found.try_emplace(keys[i], rows.begin + i);
      }
    });
    return found;
  };
  const FirstRows found = reduce_chunks(
      partition_by_cost(labels.size, 1, kBlock), search_chunk,
      [](FirstRows& total, const FirstRows& part) { total.insert(part.begin(), part.end()); });
  std::vector<Index> rows;
  rows.reserve(found.size());
  for (const auto& entry : found) rows.push_back(entry.second);
  return rows;
}

}  // namespace fastfit
