// Finds texts among a fixed list. Any number of threads may look at once.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "metrics/labels/text_codes.hpp"
#include "runtime/memory.hpp"

namespace fastfit {

class LevelTable {
 public:
  static constexpr std::int32_t kUnseen = -1;
  static constexpr Index kBlock = 64;  // The most rows that are read at a time.

  // Copies the texts. A null among them takes a position, and is never found.
  LevelTable(Index count, const ReadTexts& read);

  // Writes each row's position in the list, or kUnseen. That of a null is undefined.
  void find(Index rows, const ReadTexts& read, std::int32_t* positions) const;

  // The same for Arrow's views of 16 bytes, which hold a short text themselves. `read` gives the
  // others.
  void find_views(const char* views, Index rows, const ReadTexts& read,
                  std::int32_t* positions) const;

 private:
  // A text of up to 12 bytes is its view. A longer one has a hash in place of its address.
  struct Key {
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
  };
  struct Slot {
    Key key;
    std::int32_t position = kUnseen;
  };

  static Key key_of(const Text& text);
  std::size_t place_of(const Key& key) const;
  template <class TextOf>
  std::int32_t search(const Key& key, std::size_t place, const TextOf& text_of) const;
  template <class KeyOf, class TextOf>
  void find_block(Index count, const KeyOf& key_at, const TextOf& text_at,
                  std::int32_t* positions) const;

  int bits_;
  std::vector<Slot, AlignedAllocator<Slot>> slots_;
  std::string long_texts_;
  std::vector<Index> starts_;  // In long_texts_, by position.
};

}  // namespace fastfit
