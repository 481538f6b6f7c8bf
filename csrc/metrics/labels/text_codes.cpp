#include "metrics/labels/text_codes.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <utility>

#include "metrics/labels/key_table.hpp"
#include "runtime/memory.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kBlockRows = 64;
constexpr std::uint32_t kShortSize = 16;

template <class Word>
std::uint64_t word_at(const char* data) {
  Word word = 0;
  std::memcpy(&word, data, sizeof word);
  return word;
}

// A short text's two ends, which may overlap, are all of it. A long one has a hash for the first.
struct Key {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::uint32_t size_and_kind = 0;
  std::int32_t code = -1;

  static Key of(const Text& text) {
    const auto [data, size, kind] = text;
    Key key{.size_and_kind = 8 * size + kind};
    if (size >= 8) {
      key.first = word_at<std::uint64_t>(data);
      key.last = word_at<std::uint64_t>(data + size - 8);
      for (std::uint32_t at = 8; at + 8 < size; at += 8)
        key.first = hash_key(KeyPair{key.first, word_at<std::uint64_t>(data + at)});
    } else if (size >= 4) {
      key.first = word_at<std::uint32_t>(data) << 32 | word_at<std::uint32_t>(data + size - 4);
    } else if (size > 0) {
      key.first = word_at<std::uint8_t>(data) << 16 | word_at<std::uint8_t>(data + size / 2) << 8 |
                  word_at<std::uint8_t>(data + size - 1);
    }
    return key;
  }

  std::uint64_t hash() const { return hash_key(hash_key(KeyPair{first, last + size_and_kind})); }
};

class TextTable {
 public:
  std::vector<FirstText>& texts() { return texts_; }

  // A large table misses the cache, so a block's slots are all fetched before any is read.
  template <class RowOf>
  void number(const Text* block, Index count, const RowOf& row_of, std::int32_t* codes) {
    // A collision is a mispredicted branch, so a table that fits the cache is kept nearly empty.
    while ((bits_ < 13 ? 8 : 3) * (std::ssize(texts_) + count) > 2 * std::ssize(slots_)) grow();
    Key keys[kBlockRows];
    std::size_t places[kBlockRows];
    for (Index i = 0; i < count; ++i) {
      keys[i] = Key::of(block[i]);
      places[i] = keys[i].hash() >> (64 - bits_);
      __builtin_prefetch(&slots_[places[i]]);
    }
    for (Index i = 0; i < count; ++i) {
      if (block[i].kind < 0) {
        codes[i] = -1;
        continue;
      }
      Key* slot = &slots_[places[i]];
      while (slot->code >= 0 && !holds(*slot, keys[i], block[i])) slot = next(slot);
      if (slot->code < 0) {
        *slot = keys[i];
        slot->code = static_cast<std::int32_t>(texts_.size());
        texts_.push_back({block[i], row_of(i)});
      }
      codes[i] = slot->code;
    }
  }

 private:
  bool holds(const Key& slot, const Key& key, const Text& text) const {
    if (slot.first != key.first || slot.last != key.last || slot.size_and_kind != key.size_and_kind)
      return false;
    if (text.size <= kShortSize) return true;
    const Text& known = texts_[slot.code].text;
    return known.size == text.size && std::memcmp(known.data, text.data, text.size) == 0;
  }

  Key* next(Key* slot) { return slot == &slots_.back() ? slots_.data() : slot + 1; }

  void grow() {
    if (texts_.size() > std::numeric_limits<std::int32_t>::max() / 2)
      throw std::invalid_argument("a column may have at most 2**30 distinct values");
    const auto old = std::exchange(slots_, Slots(std::size_t{1} << ++bits_));
    for (const Key& key : old) {
      if (key.code < 0) continue;
      Key* slot = &slots_[key.hash() >> (64 - bits_)];
      while (slot->code >= 0) slot = next(slot);
      *slot = key;
    }
  }

  using Slots = std::vector<Key, AlignedAllocator<Key>>;

  int bits_ = 6;
  Slots slots_;
  std::vector<FirstText> texts_;
};

}  // namespace

// Each chunk numbers its own texts, and its numbers are then translated to the first chunk's. The
// result is the same for any chunks, so there are no more of them than threads.
std::vector<FirstText> number_texts(Index rows, const ReadTexts& read, std::int32_t* codes) {
  const Partition chunks{rows, std::max<Index>(1 << 14, ceil_div(rows, thread_count()))};
  TextTable all;
  std::vector<std::vector<FirstText>> found(chunks.count());
  parallel_for(chunks.count(), [&](Index chunk) {
    TextTable own;
    for_each_block(chunks[chunk], kBlockRows, [&](Range block) {
      Text texts[kBlockRows];
      read(block, texts);
      own.number(
          texts, block.size(), [&](Index i) { return block.begin + i; }, codes + block.begin);
    });
    if (chunk == 0) {
      all = std::move(own);
    } else {
      found[chunk] = std::move(own.texts());
    }
  });
  for (Index chunk = 1; chunk < chunks.count(); ++chunk) {
    const std::vector<FirstText> firsts = std::move(found[chunk]);
    std::vector<std::int32_t> translated(firsts.size() + 1, -1);
    for_each_block({0, std::ssize(firsts)}, kBlockRows, [&](Range block) {
      Text texts[kBlockRows];
      for (Index i = 0; i < block.size(); ++i) texts[i] = firsts[block.begin + i].text;
      all.number(
          texts, block.size(), [&](Index i) { return firsts[block.begin + i].row; },
          &translated[block.begin + 1]);
    });
    std::int32_t* own = codes + chunks[chunk].begin;
    for_each_chunk(partition_by_cost(chunks[chunk].size(), 2), [&](Range part) {
      for (Index i = part.begin; i < part.end; ++i) own[i] = translated[own[i] + 1];
    });
  }
  return std::move(all.texts());
}

}  // namespace fastfit
