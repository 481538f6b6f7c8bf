#include "metrics/labels.hpp"

#include <algorithm>

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Up to this many labels, comparing a block with each is quicker than looking its rows up.
constexpr Index kFewLabels = 8;

}  // namespace

std::vector<Index> distinct_rows(const Column& labels, Index most) {
  const auto search_chunk = [&](Range chunk) {
    KeyTable found;
    std::uint64_t keys[kLabelBlock];
    // The first block is short, since it is always looked up row by row.
    for (Range rows{chunk.begin, std::min(chunk.end, chunk.begin + 32)};
         rows.size() > 0 && found.size() <= most;
         rows = {rows.end, std::min(chunk.end, rows.end + kLabelBlock)}) {
      if (!kernels().to_keys(labels.from(rows.begin), rows.size(), keys)) throw NonFinite();
      Index known = 0;
      for (Index k = 0; found.size() <= kFewLabels && k < found.size(); ++k) {
        known += kernels().count_equal(keys, rows.size(), found.entries()[k].key);
      }
      for (Index i = 0; known < rows.size() && i < rows.size(); ++i) {
        found.insert(keys[i], rows.begin + i);
      }
    }
    return found;
  };
  auto entries = reduce_chunks(partition_by_cost(labels.size, 1, kLabelBlock), search_chunk,
                               [](KeyTable& total, const KeyTable& part) {
                                 for (const auto [key, row] : part.entries())
                                   total.insert(key, row);
                               })
                     .entries();
  std::ranges::sort(entries, {}, &KeyTable::Entry::key);
  std::vector<Index> rows(entries.size());
  std::ranges::transform(entries, rows.begin(), &KeyTable::Entry::value);
  return rows;
}

CodedLabels::CodedLabels(const Column& labels, std::span<const Index> rows,
                         std::span<const Index> codes)
    : labels_(labels) {
  for (Index k = 0; k < std::ssize(rows); ++k) {
    std::uint64_t key = 0;
    kernels().to_keys(labels.from(rows[k]), 1, &key);
    if (codes[k] > 0) table_.insert(key, codes[k]);
  }
}

void CodedLabels::read(Range rows, std::int32_t* codes) const {
  std::uint64_t keys[kLabelBlock];
  kernels().to_keys(labels_.from(rows.begin), rows.size(), keys);
  if (table_.size() <= kFewLabels) {
    std::fill_n(codes, rows.size(), 0);
    for (const auto [key, code] : table_.entries()) {
      kernels().mark_equal(keys, rows.size(), key, static_cast<std::int32_t>(code), codes);
    }
    return;
  }
  for (Index i = 0; i < rows.size(); ++i) {
    codes[i] = static_cast<std::int32_t>(std::max<Index>(table_.find(keys[i]), 0));
  }
}

void write_codes(const CodedLabels& labels, std::int32_t* codes) {
  for_each_chunk(partition_by_cost(labels.size(), 2, kLabelBlock), [&](Range chunk) {
    for_each_block(chunk, kLabelBlock, [&](Range rows) { labels.read(rows, codes + rows.begin); });
  });
}

}  // namespace fastfit
