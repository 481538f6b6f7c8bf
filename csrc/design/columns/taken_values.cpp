#include "design/columns/taken_values.hpp"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// As a rule each row misses every cache, so they are fetched this many ahead.
constexpr Index kAhead = 32;
constexpr Index kCacheLine = 64;

template <Index kBytes>
constexpr std::integral_constant<Index, kBytes> kFixed;

template <class Size>
void copy_rows(const char* from, Index stride, Size bytes, RowList rows, char* out) {
  const auto fetch = [&](Index i) {
    const char* row = from + rows[i] * stride;
    __builtin_prefetch(row, 0, 2);
    if (bytes > 8) __builtin_prefetch(row + std::min<Index>(bytes - 1, kCacheLine), 0, 2);
  };
  const Index count = std::ssize(rows);
  for (Index i = 0; i < std::min(kAhead, count); ++i) fetch(i);
  for (Index i = 0; i < count; ++i) {
    if (i + kAhead < count) fetch(i + kAhead);
    std::memcpy(out + i * bytes, from + rows[i] * stride, bytes);
  }
}

}  // namespace

void take_bytes(const void* from, Index stride, Index bytes, RowList rows, void* out) {
  for_each_chunk(partition_by_cost(std::ssize(rows), 4 + bytes / 8), [&](Range chunk) {
    const auto copy = [&](auto size) {
      copy_rows(static_cast<const char*>(from), stride, size,
                rows.subspan(chunk.begin, chunk.size()),
                static_cast<char*>(out) + chunk.begin * bytes);
    };
    if (bytes == 8) return copy(kFixed<8>);
    if (bytes == 4) return copy(kFixed<4>);
    if (bytes == 1) return copy(kFixed<1>);
    copy(bytes);
  });
}

Column TakenColumns::take(const Column& column, RowList rows) {
  const Index bytes = type_size(column.values.type);
  char* copy = storage_.emplace_back(std::ssize(rows) * bytes).data();
  take_bytes(column.values.data, column.values.stride, bytes, rows, copy);
  return {{copy, bytes, column.values.type}, std::ssize(rows)};
}

std::vector<Column> TakenColumns::take(const std::vector<Column>& columns, RowList rows) {
  std::vector<Column> copies;
  copies.reserve(columns.size());
  for (const Column& column : columns) copies.push_back(take(column, rows));
  return copies;
}

Weights TakenColumns::take(const Weights& weights, RowList rows) {
  return weights ? Weights(take(*weights, rows)) : std::nullopt;
}

}  // namespace fastfit
