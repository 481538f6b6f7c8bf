// Numbers the distinct texts of a column, in order of appearance.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "runtime/index.hpp"

namespace fastfit {

// Two texts are equal if their bytes and their kinds are. The caller owns the memory.
struct Text {
  const char* data;
  std::uint32_t size;
  std::int32_t kind = 0;  // Negative for a null.
};

// Writes the texts of some rows. It is called from any thread.
using ReadTexts = std::function<void(Range, Text*)>;

struct FirstText {
  Text text;
  Index row;
};

// A null gets the code −1. Returns each distinct text where it first appears.
std::vector<FirstText> number_texts(Index rows, const ReadTexts& read, std::int32_t* codes);

}  // namespace fastfit
