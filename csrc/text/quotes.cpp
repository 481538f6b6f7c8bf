#include "text/quotes.hpp"

#include <bit>
#include <cstdint>
#include <cstring>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kBlockBytes = 4096;

// What a run of text shows, before it is known whether the run starts within a quoted value.
struct Quotes {
  unsigned odd = 0;        // Whether their number is.
  unsigned misplaced = 0;  // Bit 0 holds if the run starts outside a value, and bit 1 if within.

  void merge(const Quotes& later) {
    misplaced |= odd ? (later.misplaced >> 1 | later.misplaced << 1) & 3 : later.misplaced;
    odd ^= later.odd;
  }
};

// Returns the top bit of each of up to eight bytes that is a quote.
std::uint64_t quote_bits(const char* bytes, Index count) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  constexpr std::uint64_t kLow = 0x7F * kOnes;
  std::uint64_t word = 0;
  if (count >= 8) {
    std::memcpy(&word, bytes, 8);
  } else {
    std::memcpy(&word, bytes, count);
  }
  word ^= '"' * kOnes;
  return ~(((word & kLow) + kLow) | word | kLow);
}

}  // namespace

bool are_quotes_delimiters(std::string_view lines, char separator) {
  const Index size = std::ssize(lines);
  if (size == 0) return true;
  const auto is_text = [&](Index at) -> unsigned {
    if (at < 0 || at >= size) return 0;
    const char byte = lines[at];
    return static_cast<unsigned>(byte != '"') & static_cast<unsigned>(byte != separator) &
           static_cast<unsigned>(static_cast<unsigned char>(byte) > '\r');
  };
  const auto examine = [&](Range chunk) {
    Quotes found;
    for_each_block(chunk, kBlockBytes, [&](Range block) {
      if (!std::memchr(&lines[block.begin], '"', block.size())) return;
      for (Index word = block.begin; word < block.end; word += 8) {
        for (std::uint64_t bits = quote_bits(&lines[word], block.end - word); bits != 0;
             bits &= bits - 1) {
          const Index at = word + std::countr_zero(bits) / 8;
          found.merge({1, is_text(at - 1) | is_text(at + 1) << 1});
        }
      }
    });
    return found;
  };
  const Quotes all = reduce_chunks(partition_by_cost(size, 1, kBlockBytes), examine);
  return !all.odd && !(all.misplaced & 1);
}

}  // namespace fastfit
