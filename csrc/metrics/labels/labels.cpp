#include "metrics/labels/labels.hpp"

#include <algorithm>

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

using LabelTable = KeyTable<std::uint64_t>;

std::vector<Index> distinct_rows(const Column& labels, Index most) {
  const auto search_chunk = [&](Range chunk) {
    LabelTable found;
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
                               [](LabelTable& total, const LabelTable& part) {
                                 for (const auto [key, row] : part.entries())
                                   total.insert(key, row);
                               })
                     .entries();
  std::ranges::sort(entries, {}, &LabelTable::Entry::key);
  std::vector<Index> rows(entries.size());
  std::ranges::transform(entries, rows.begin(), &LabelTable::Entry::value);
  return rows;
}

CodedLabels::CodedLabels(const Column& labels, std::span<const Index> rows,
                         std::span<const Index> codes)
    : labels_(labels) {
  for (Index k = 0; k < std::ssize(rows); ++k) {
    std::uint64_t key = 0;
    kernels().to_keys(labels.from(rows[k]), 1, &key);
    table_.insert(key, codes[k]);
  }
}

bool CodedLabels::read(Range rows, std::int32_t* codes) const {
  if (table_.size() == 0) {
    double scratch[kLabelBlock];
    const double* values = labels_.read(rows, scratch);
    for (Index i = 0; i < rows.size(); ++i) codes[i] = static_cast<std::int32_t>(values[i]);
    return true;
  }
  std::uint64_t keys[kLabelBlock];
  kernels().to_keys(labels_.from(rows.begin), rows.size(), keys);
  Index known = 0;
  if (table_.size() <= kFewLabels) {
    std::fill_n(codes, rows.size(), 0);
    for (const auto [key, code] : table_.entries()) {
      known += kernels().count_equal(keys, rows.size(), key);
      if (code > 0)
        kernels().mark_equal(keys, rows.size(), key, static_cast<std::int32_t>(code), codes);
    }
  } else {
    for (Index i = 0; i < rows.size(); ++i) {
      const Index code = table_.find(keys[i]);
      known += code >= 0;
      codes[i] = static_cast<std::int32_t>(std::max<Index>(code, 0));
    }
  }
  return known == rows.size();
}

void write_codes(const CodedLabels& labels, std::int32_t* codes) {
  for_each_chunk(partition_by_cost(labels.size(), 2, kLabelBlock), [&](Range chunk) {
    for_each_block(chunk, kLabelBlock, [&](Range rows) { labels.read(rows, codes + rows.begin); });
  });
}

void decode_one_hot(const std::vector<Column>& columns, std::int32_t* codes) {
  for_each_chunk(
      partition_by_cost(columns[0].size, std::ssize(columns), kLabelBlock), [&](Range chunk) {
        for_each_block(chunk, kLabelBlock, [&](Range rows) {
          double scratch[kLabelBlock];
          double ones[kLabelBlock] = {};  // Any value but 0 and 1 counts twice.
          double position[kLabelBlock] = {};
          for (Index k = 0; k < std::ssize(columns); ++k) {
            const double* values = columns[k].read(rows, scratch);
            for (Index i = 0; i < rows.size(); ++i)
              ones[i] += (values[i] != 0) * (1 + (values[i] != 1));
            kernels().axpy(static_cast<double>(k), values, position, rows.size());
          }
          for (Index i = 0; i < rows.size(); ++i)
            codes[rows.begin + i] = ones[i] == 1 ? static_cast<std::int32_t>(position[i]) : -1;
        });
      });
}

}  // namespace fastfit
