// Class labels of any numeric type, compared exactly.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/columns/column.hpp"
#include "metrics/labels/key_table.hpp"

namespace fastfit {

constexpr Index kLabelBlock = 512;

// Up to this many labels, comparing a block with each is quicker than looking its rows up.
constexpr Index kFewLabels = 9;

// The first row of each distinct value, in the values' order. It stops looking once it has more
// than `most`. Throws NonFinite on a NaN.
std::vector<Index> distinct_rows(const Column& labels, Index most);

// Reads labels as class numbers.
class CodedLabels {
 public:
  // The label in rows[k] gets codes[k]. Any other label gets 0.
  CodedLabels(const Column& labels, std::span<const Index> rows, std::span<const Index> codes);

  // Labels that are class numbers already.
  explicit CodedLabels(const Column& codes) : labels_(codes) {}

  Index size() const { return labels_.size; }

  // At most kLabelBlock rows. Returns whether all their labels were known.
  bool read(Range rows, std::int32_t* codes) const;

 private:
  Column labels_;
  KeyTable<std::uint64_t> table_;
};

void write_codes(const CodedLabels& labels, std::int32_t* codes);

// Writes the position of each row's 1 among its 0s, or −1 for a row that is not of that form.
void decode_one_hot(const std::vector<Column>& columns, std::int32_t* codes);

}  // namespace fastfit
