// The index type, and half-open ranges of it.
#pragma once

#include <cstddef>

namespace fastfit {

using Index = std::ptrdiff_t;

struct Range {
  Index begin = 0;
  Index end = 0;

  Index size() const { return end - begin; }
};

constexpr Index ceil_div(Index value, Index divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr Index round_up(Index value, Index unit) {
  return ceil_div(value, unit) * unit;
}

}  // namespace fastfit
