// Sorts a cache-sized run of items by their integer `key`, in time linear in their number.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include "runtime/memory.hpp"

namespace fastfit {

constexpr int kMostDigitBits = 11;  // The counters stay in the first-level cache.

template <class Item>
void insertion_sort(std::span<Item> items) {
  for (std::size_t i = 1; i < items.size(); ++i) {
    const Item item = items[i];
    std::size_t at = i;
    for (; at > 0 && items[at - 1].key > item.key; --at) items[at] = items[at - 1];
    items[at] = item;
  }
}

// Sorts by (key − low) >> shift, which has two digits of `bits` bits.
template <class Item>
__attribute__((noinline)) void sort_by_two_digits(std::span<Item> items, Item* spare,
                                                  std::uint64_t low, int shift, int bits) {
  const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
  std::uint32_t minor[1 << kMostDigitBits];
  std::uint32_t major[1 << kMostDigitBits];
  std::fill_n(minor, mask + 1, 0);
  std::fill_n(major, mask + 1, 0);
  for (const Item& item : items) {
    const std::uint64_t digits = (item.key - low) >> shift;
    ++minor[digits & mask];
    ++major[digits >> bits];
  }
  std::uint32_t minor_start = 0;
  std::uint32_t major_start = 0;
  for (std::uint64_t digit = 0; digit <= mask; ++digit) {
    minor_start += std::exchange(minor[digit], minor_start);
    major_start += std::exchange(major[digit], major_start);
  }
  for (const Item item : items) spare[minor[(item.key - low) >> shift & mask]++] = item;
  for (const Item item : std::span(spare, items.size()))
    items[major[(item.key - low) >> (shift + bits)]++] = item;
}

// Two counting passes order the items by the leading bits of the keys' own range, of which they
// take enough to tell nearly all apart. Items that share those bits and are out of order are sorted
// the same way over their narrower range, which removes at least eleven bits each time.
// `spare` has room for as many items.
template <class Item>
void radix_sort(std::span<Item> items, Item* spare) {
  constexpr std::size_t kFew = 24;
  constexpr int kExtraBits = 6;
  if (items.size() <= kFew) return insertion_sort(items);
  if (items.size() > UINT32_MAX) return void(std::ranges::sort(items, {}, &Item::key));
  std::uint64_t low = items[0].key;
  std::uint64_t high = low;
  for (const Item& item : items) {
    low = std::min(low, item.key);
    high = std::max(high, item.key);
  }
  const int range_bits = static_cast<int>(std::bit_width(high - low));
  const int wanted = static_cast<int>(std::bit_width(items.size())) + kExtraBits;
  const int bits = std::min((std::min(range_bits, wanted) + 1) / 2, kMostDigitBits);
  const int shift = std::max(range_bits - 2 * bits, 0);
  if (bits > 0) sort_by_two_digits(items, spare, low, shift, bits);

  const auto leading = [&](std::size_t i) { return (items[i].key - low) >> shift; };
  for (std::size_t i = 1; shift > 0 && i < items.size(); ++i) {
    if (items[i - 1].key <= items[i].key) [[likely]]
      continue;
    std::size_t begin = i - 1;
    while (begin > 0 && leading(begin - 1) == leading(i)) --begin;
    while (i + 1 < items.size() && leading(i + 1) == leading(begin)) ++i;
    radix_sort(items.subspan(begin, i + 1 - begin), spare);
  }
}

}  // namespace fastfit
