// Copies of listed rows, in the type that they have.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/columns/column.hpp"
#include "runtime/memory.hpp"

namespace fastfit {

using RowList = std::span<const std::int32_t>;

// Writes `bytes` of each listed row side by side. Row i starts at from + i·stride.
void take_bytes(const void* from, Index stride, Index bytes, RowList rows, void* out);

// Owns the columns that it returns.
class TakenColumns {
 public:
  Column take(const Column& column, RowList rows);
  std::vector<Column> take(const std::vector<Column>& columns, RowList rows);
  Weights take(const Weights& weights, RowList rows);

 private:
  std::vector<Buffer<char>> storage_;
};

}  // namespace fastfit
