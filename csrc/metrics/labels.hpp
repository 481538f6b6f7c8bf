// Class labels of any numeric type, compared exactly.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/column.hpp"
#include "metrics/key_table.hpp"

namespace fastfit {

constexpr Index kLabelBlock = 512;

// The first row of each distinct value, in the values' order. It stops looking once it has more
// than `most`. Throws NonFinite on a NaN.
std::vector<Index> distinct_rows(const Column& labels, Index most);

// Reads labels as class numbers.
class CodedLabels {
 public:
  // The label in rows[k] gets codes[k]. Any other label gets 0.
  CodedLabels(const Column& labels, std::span<const Index> rows, std::span<const Index> codes);

  Index size() const { return labels_.size; }

  // At most kLabelBlock rows.
  void read(Range rows, std::int32_t* codes) const;

 private:
  Column labels_;
  KeyTable table_;
};

void write_codes(const CodedLabels& labels, std::int32_t* codes);

}  // namespace fastfit
