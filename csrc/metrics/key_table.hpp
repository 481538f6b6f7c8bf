// A hash table from labels' keys to non-negative integers, with open addressing.
#pragma once

#include <cstdint>
#include <vector>

#include "runtime/index.hpp"

namespace fastfit {

class KeyTable {
 public:
  struct Entry {
    std::uint64_t key = 0;
    Index value = -1;
  };

  // In the order of insertion.
  const std::vector<Entry>& entries() const { return entries_; }
  Index size() const { return std::ssize(entries_); }

  // −1 if the key is absent.
  Index find(std::uint64_t key) const { return slots_[slot_of(key)].value; }

  // A key that is present keeps its value.
  void insert(std::uint64_t key, Index value) {
    Entry& slot = slots_[slot_of(key)];
    if (slot.value >= 0) return;
    entries_.push_back(slot = {key, value});
    if (4 * entries_.size() <= slots_.size()) return;
    slots_.assign(std::size_t{1} << ++bits_, {});
    for (const Entry& entry : entries_) slots_[slot_of(entry.key)] = entry;
  }

 private:
  // Fibonacci hashing, after a fold that brings a float's exponent down to the low bits.
  std::size_t slot_of(std::uint64_t key) const {
    std::size_t slot = ((key ^ key >> 32) * 0x9E3779B97F4A7C15) >> (64 - bits_);
    while (slots_[slot].key != key && slots_[slot].value >= 0)
      slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  int bits_ = 6;
  std::vector<Entry> slots_ = std::vector<Entry>(std::size_t{1} << bits_);
  std::vector<Entry> entries_;
};

}  // namespace fastfit
