// Sorts a cache-sized run of items by their integer `key`, in time linear in their number.
#pragma once

#include <algorithm>
#include <array>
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

// Calls use(items) on copies of four items at a time, and then of one. On Zen 1, loading them
// before any store takes a third off the time of an AUC of ten million scores.
template <class Item, class Use>
inline void for_each_batch(std::span<Item> items, const Use& use) {
  std::size_t i = 0;
  for (; i + 4 <= items.size(); i += 4)
    use(std::array{items[i], items[i + 1], items[i + 2], items[i + 3]});
  for (; i < items.size(); ++i) use(std::array{items[i]});
}

// Moves each item to the next place of its digit.
template <class Item, class Digit>
inline void distribute(std::span<Item> items, Item* to, std::uint32_t* next, const Digit& digit) {
  for_each_batch(items, [&]<std::size_t kSize>(const std::array<Item, kSize> batch) {
    std::uint32_t places[kSize];
    for (std::size_t k = 0; k < kSize; ++k) places[k] = next[digit(batch[k].key)]++;
    for (std::size_t k = 0; k < kSize; ++k) to[places[k]] = batch[k];
  });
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
  for_each_batch(items, [&](const auto batch) {
    for (const Item& item : batch) {
      const std::uint64_t digits = (item.key - low) >> shift;
      ++minor[digits & mask];
      ++major[digits >> bits];
    }
  });
  std::uint32_t minor_start = 0;
  std::uint32_t major_start = 0;
  for (std::uint64_t digit = 0; digit <= mask; ++digit) {
    minor_start += std::exchange(minor[digit], minor_start);
    major_start += std::exchange(major[digit], major_start);
  }
  distribute(items, spare, minor, [=](std::uint64_t key) { return (key - low) >> shift & mask; });
  distribute(std::span(spare, items.size()), items.data(), major,
             [=](std::uint64_t key) { return (key - low) >> (shift + bits); });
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
