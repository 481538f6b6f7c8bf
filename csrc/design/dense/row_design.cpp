#include "design/dense/row_design.hpp"

#include <cstring>
#include <utility>

#include "design/dense/column_design.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

std::unique_ptr<Design> RowDesign::select(std::span<const Index> columns) const {
  const Index count = std::ssize(columns);
  if (columns.back() - columns.front() < count) {
    return std::make_unique<RowDesign>(block({0, rows()}, {columns.front(), columns.back() + 1}));
  }
  const Index size = type_size(first_.type);
  Buffer<char> storage(rows() * count * size);
  const auto gather = [&]<Index kSize>() {
    for_each_chunk(partition_by_cost(rows(), kStrip * count), [&](Range chunk) {
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        const char* row = first_.data + i * first_.stride;
        char* to = &storage[i * count * kSize];
        for (Index j = 0; j < count; ++j) {
          __builtin_prefetch(row + first_.stride + columns[j] * kSize, 0, 2);
          std::memcpy(to + j * kSize, row + columns[j] * kSize, kSize);
        }
      }
    });
  };
  size == 8 ? gather.operator()<8>() : gather.operator()<4>();
  auto copy = std::make_unique<RowDesign>(
      RowBlock{{storage.data(), count * size, first_.type}, rows(), count});
  copy->storage_ = std::move(storage);
  return copy;
}

std::unique_ptr<Design> RowDesign::view(std::span<const Index> columns) const {
  std::vector<Column> chosen;
  for (const Index j : columns) chosen.push_back({block({0, rows()}, {j, j + 1}).first, rows()});
  return std::make_unique<ColumnDesign>(std::move(chosen));
}

std::unique_ptr<Design> RowDesign::take(RowList rows) const {
  Buffer<char> storage(std::ssize(rows) * row_bytes());
  take_bytes(first_.data, first_.stride, row_bytes(), rows, storage.data());
  auto copy = std::make_unique<RowDesign>(
      RowBlock{{storage.data(), row_bytes(), first_.type}, std::ssize(rows), cols()});
  copy->storage_ = std::move(storage);
  return copy;
}

}  // namespace fastfit
