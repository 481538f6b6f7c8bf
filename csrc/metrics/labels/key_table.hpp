// A hash table from labels' keys, or pairs of them, to non-negative integers, with open addressing.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "runtime/index.hpp"

namespace fastfit {

using KeyPair = std::pair<std::uint64_t, std::uint64_t>;

// Fibonacci hashing, after a fold that brings a float's exponent down to the low bits.
inline std::uint64_t hash_key(std::uint64_t key) {
  return (key ^ key >> 32) * 0x9E3779B97F4A7C15;
}

inline std::uint64_t hash_key(const KeyPair& key) {
  return hash_key(key.first) + (key.second ^ key.second >> 32) * 0xC2B2AE3D27D4EB4F;
}

template <class Key>
class KeyTable {
 public:
  struct Entry {
    Key key{};
    Index value = -1;
  };

  // In the order of insertion.
  const std::vector<Entry>& entries() const { return entries_; }
  Index size() const { return std::ssize(entries_); }

  // −1 if the key is absent.
  Index find(const Key& key) const { return slots_[slot_of(key)].value; }

  // A key that is present keeps its value. Returns the key's value.
  Index insert(const Key& key, Index value) {
    Entry& slot = slots_[slot_of(key)];
    if (slot.value >= 0) return slot.value;
    entries_.push_back(slot = {key, value});
    // A collision is a mispredicted branch, so a table that fits the cache is kept nearly empty.
    if ((bits_ < 13 ? 16 : 2) * entries_.size() > slots_.size()) grow();
    return value;
  }

 private:
  void grow() {
    slots_.assign(std::size_t{1} << ++bits_, {});
    for (const Entry& entry : entries_) slots_[slot_of(entry.key)] = entry;
  }

  std::size_t slot_of(const Key& key) const {
    std::size_t slot = hash_key(key) >> (64 - bits_);
    while (slots_[slot].key != key && slots_[slot].value >= 0)
      slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  int bits_ = 6;
  std::vector<Entry> slots_ = std::vector<Entry>(std::size_t{1} << bits_);
  std::vector<Entry> entries_;
};

}  // namespace fastfit
