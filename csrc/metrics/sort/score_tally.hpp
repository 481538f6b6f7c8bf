// Sums the rows of each score in a hash table, which takes the place of a sort where scores repeat.
#pragma once

#include <algorithm>
#include <vector>

#include "metrics/labels/key_table.hpp"
#include "metrics/sort/radix_sort.hpp"
#include "metrics/sort/score_keys.hpp"

namespace fastfit {

// It fails, and its sums then mean nothing, on more than `most` scores or on a long run of
// collisions. So no input makes it slow.
template <class Mass>
class ScoreTally {
 public:
  ScoreTally() = default;
  ScoreTally(Index expected, Index most) : most_(std::min<Index>(most, INT32_MAX)) {
    entries_.reserve(expected + 1);
    entries_.push_back({});
    make_slots(expected);
  }

  bool failed() const { return failed_; }
  void fail() { failed_ = true; }

  void add(std::uint64_t rank, std::uint64_t is_negative, Mass mass) {
    std::uint32_t at = slots_[hash_key(rank) >> shift_];
    if (at == 0 || entries_[at].key != rank) [[unlikely]]
      at = find_or_insert(rank);
    entries_[at].masses[is_negative] += mass;
  }

  void merge(const ScoreTally& other) {
    failed_ |= other.failed_;
    for (std::size_t at = 1; at < other.entries_.size() && !failed_; ++at) {
      const Entry& entry = other.entries_[at];
      add(entry.key, 0, entry.masses[0]);
      add(entry.key, 1, entry.masses[1]);
    }
  }

  // The scores that have any mass, in order of rank. Nothing can be added afterwards.
  std::vector<ScoreTotal> finish() {
    const auto found = std::span(entries_).subspan(1);
    Buffer<Entry> spare(found.size());
    radix_sort(found, spare.data());
    std::vector<ScoreTotal> totals;
    totals.reserve(found.size());
    for (const Entry& entry : found) {
      const Masses masses{static_cast<double>(entry.masses[0]),
                          static_cast<double>(entry.masses[1])};
      if (masses.both() > 0) totals.push_back({entry.key, masses});
    }
    return totals;
  }

 private:
  struct Entry {
    std::uint64_t key;  // The rank.
    Mass masses[2];
  };

  // A collision is a mispredicted branch, so the table is kept nearly empty.
  static constexpr Index kSlotsPerScore = 8;
  static constexpr int kMostProbes = 32;

  // The slot that has this rank or is free for it, or null.
  std::uint32_t* slot_of(std::uint64_t rank) {
    const std::size_t first = hash_key(rank) >> shift_;
    for (int probe = 0; probe < kMostProbes; ++probe) {
      std::uint32_t& slot = slots_[(first + probe) & (slots_.size() - 1)];
      if (slot == 0 || entries_[slot].key == rank) return &slot;
    }
    failed_ = true;
    return nullptr;
  }

  __attribute__((noinline)) std::uint32_t find_or_insert(std::uint64_t rank) {
    std::uint32_t* slot = slot_of(rank);
    if (slot == nullptr) return 0;
    if (*slot != 0) return *slot;
    const Index at = std::ssize(entries_);
    failed_ |= at > most_;
    if (failed_) return 0;
    *slot = static_cast<std::uint32_t>(at);
    entries_.push_back({rank, {}});
    if (kSlotsPerScore * at > std::ssize(slots_)) make_slots(at);
    return static_cast<std::uint32_t>(at);
  }

  void make_slots(Index scores) {
    const auto wanted = static_cast<std::size_t>(kSlotsPerScore * std::max<Index>(scores, 64));
    slots_.assign(std::bit_ceil(wanted), 0);
    shift_ = 64 - std::countr_zero(slots_.size());
    for (std::uint32_t at = 1; at < entries_.size(); ++at) {
      if (std::uint32_t* slot = slot_of(entries_[at].key)) *slot = at;
    }
  }

  std::vector<std::uint32_t> slots_;  // Positions in entries_, or zero.
  std::vector<Entry> entries_;        // The first takes whatever finds no room.
  Index most_ = 0;
  int shift_ = 0;
  bool failed_ = false;
};

}  // namespace fastfit
