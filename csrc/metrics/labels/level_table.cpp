#include "metrics/labels/level_table.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "metrics/labels/key_table.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr std::uint32_t kInView = 12;

std::uint64_t word_of(const char* bytes) {
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

// A collision is a mispredicted branch, so a table that fits the cache is kept nearly empty.
int bits_for(Index count) {
  const Index slots = std::max(count + count / 2, std::min<Index>(16 * count, 1 << 15));
  return std::bit_width(static_cast<std::size_t>(slots) | 15);
}

}  // namespace

LevelTable::Key LevelTable::key_of(const Text& text) {
  char view[16] = {};
  std::memcpy(view, &text.size, 4);
  if (text.size <= kInView) {
    std::copy_n(text.data, text.size, view + 4);
    return {word_of(view), word_of(view + 8)};
  }
  std::memcpy(view + 4, text.data, 4);
  std::uint64_t hash = word_of(text.data + text.size - 8);
  for (std::uint32_t at = 4; at + 8 < text.size; at += 8)
    hash = hash_key(KeyPair{hash, word_of(text.data + at)});
  return {word_of(view), hash};
}

std::size_t LevelTable::place_of(const Key& key) const {
  return hash_key(hash_key(KeyPair{key.head, key.tail})) >> (64 - bits_);
}

LevelTable::LevelTable(Index count, const ReadTexts& read)
    : bits_(bits_for(count)), slots_(std::size_t{1} << bits_), starts_(count) {
  for_each_block({0, count}, kBlock, [&](Range block) {
    Text texts[kBlock];
    Key keys[kBlock];
    read(block, texts);
    for (Index i = 0; i < block.size(); ++i) {
      keys[i] = key_of(texts[i]);
      __builtin_prefetch(&slots_[place_of(keys[i])]);
    }
    for (Index i = 0; i < block.size(); ++i) {
      if (texts[i].kind < 0) continue;
      starts_[block.begin + i] = std::ssize(long_texts_);
      if (texts[i].size > kInView) long_texts_.append(texts[i].data, texts[i].size);
      std::size_t place = place_of(keys[i]);
      while (slots_[place].position >= 0) place = (place + 1) & (slots_.size() - 1);
      slots_[place] = {keys[i], static_cast<std::int32_t>(block.begin + i)};
    }
  });
}

template <class TextOf>
std::int32_t LevelTable::search(const Key& key, std::size_t place, const TextOf& text_of) const {
  for (;; place = (place + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[place];
    if (slot.position < 0) return kUnseen;
    if (((slot.key.head ^ key.head) | (slot.key.tail ^ key.tail)) != 0) continue;
    const auto size = static_cast<std::uint32_t>(key.head);
    if (size <= kInView ||
        std::memcmp(&long_texts_[starts_[slot.position]], text_of().data, size) == 0)
      return slot.position;
  }
}

// A large table misses the cache, so a block's slots are all fetched before any is read.
template <class KeyOf, class TextOf>
void LevelTable::find_block(Index count, const KeyOf& key_at, const TextOf& text_at,
                            std::int32_t* positions) const {
  Key keys[kBlock];
  std::size_t places[kBlock];
  for (Index i = 0; i < count; ++i) {
    keys[i] = key_at(i);
    places[i] = place_of(keys[i]);
    __builtin_prefetch(&slots_[places[i]]);
  }
  for (Index i = 0; i < count; ++i)
    positions[i] = search(keys[i], places[i], [&] { return text_at(i); });
}

void LevelTable::find(Index rows, const ReadTexts& read, std::int32_t* positions) const {
  for_each_chunk(partition_by_cost(rows, 16, kBlock), [&](Range chunk) {
    for_each_block(chunk, kBlock, [&](Range block) {
      Text texts[kBlock];
      read(block, texts);
      find_block(
          block.size(), [&](Index i) { return key_of(texts[i]); },
          [&](Index i) { return texts[i]; }, positions + block.begin);
    });
  });
}

// Arrow pads a short text with zeros. Where a writer has not, the text is merely not found here.
void LevelTable::find_views(const char* views, Index rows, const ReadTexts& read,
                            std::int32_t* positions) const {
  for_each_chunk(partition_by_cost(rows, 8, kBlock), [&](Range chunk) {
    for_each_block(chunk, kBlock, [&](Range block) {
      Text texts[kBlock];
      bool has_read = false;
      const auto key_at = [&](Index i) {
        const char* view = views + 16 * (block.begin + i);
        const Key key{word_of(view), word_of(view + 8)};
        if (static_cast<std::uint32_t>(key.head) <= kInView) return key;
        if (!std::exchange(has_read, true)) read(block, texts);
        return key_of(texts[i]);
      };
      find_block(block.size(), key_at, [&](Index i) { return texts[i]; }, positions + block.begin);
    });
  });
}

}  // namespace fastfit
