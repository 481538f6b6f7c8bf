// Sorts a cache-sized run of items by their integer `key`, in time linear in their number.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

#include "runtime/memory.hpp"

namespace fastfit {

// One counting pass over the keys' own range leaves about one item a cell, and insertion orders the
// cells. A crowded cell is sorted the same way over its narrower range, which removes at least five
// bits of the key each time.
template <class Item>
class RadixSorter {
 public:
  // Fewer than 2³² items.
  void sort(std::span<Item> items) {
    if (std::ssize(items) <= kFew) return insert_all(items.data(), items);
    auto [low, high] = std::pair(items[0].key, items[0].key);
    for (const Item& item : items) {
      low = std::min(low, item.key);
      high = std::max(high, item.key);
    }
    if (low == high) return;
    if (scratch_.size() < items.size()) scratch_.resize(items.size());
    const int cell_bits = std::min(static_cast<int>(std::bit_width(items.size())), kMostCellBits);
    const int shift = std::max(static_cast<int>(std::bit_width(high - low)) - cell_bits, 0);

    ends_.assign(((high - low) >> shift) + 1, 0);
    std::uint32_t* ends = ends_.data();
    for (const Item& item : items) ++ends[(item.key - low) >> shift];
    std::vector<Range> crowded;
    std::uint32_t start = 0;
    for (std::uint32_t& cell : ends_) {
      const std::uint32_t size = cell;
      if (size > kFew && shift > 0) crowded.push_back({start, start + size});
      cell = start;
      start += size;
    }
    Item* spread = scratch_.data();
    for (const Item& item : items) spread[ends[(item.key - low) >> shift]++] = item;

    Index done = 0;
    for (const Range cell : crowded) {
      insert_all(spread + done, items.subspan(done, cell.begin - done));
      std::copy(spread + cell.begin, spread + cell.end, &items[cell.begin]);
      done = cell.end;
    }
    insert_all(spread + done, items.subspan(done));
    for (const Range cell : crowded) sort(items.subspan(cell.begin, cell.size()));
  }

 private:
  static constexpr Index kFew = 24;
  static constexpr int kMostCellBits = 17;  // The counters stay in the second-level cache.

  // Insertion sort from `from`, which may be `to` itself. The three largest so far stay in
  // registers and are kept in order without branches; an item that belongs before all three is
  // rare.
  static void insert_all(const Item* from, std::span<Item> to) {
    const Index count = std::ssize(to);
    const auto insert = [&to](Index at, Item item) {
      for (; at > 0 && to[at - 1].key > item.key; --at) to[at] = to[at - 1];
      to[at] = item;
    };
    for (Index i = 0; i < std::min<Index>(count, 3); ++i) insert(i, from[i]);
    if (count <= 3) return;
    Item third = to[0];
    Item second = to[1];
    Item largest = to[2];
    for (Index i = 3; i < count; ++i) {
      Item item = from[i];
      order(item, largest);
      order(item, second);
      order(item, third);
      insert(i - 3, item);
    }
    to[count - 3] = third;
    to[count - 2] = second;
    to[count - 1] = largest;
  }

  Buffer<Item> scratch_;
  Buffer<std::uint32_t> ends_;
};

}  // namespace fastfit
