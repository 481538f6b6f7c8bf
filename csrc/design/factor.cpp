#include "design/factor.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "runtime/partition.hpp"

namespace fastfit {

LevelBlock Factor::transformed(Range rows, const double* shift, const double* scale,
                               double* scratch) const {
  for (Index i = rows.begin; i < rows.end; ++i) {
    const Index j = first + std::max(codes[i], 0);
    scratch[i - rows.begin] = (value(i) - shift[j]) * (scale ? scale[j] : 1);
  }
  return {codes + rows.begin, scratch, first, levels, rows.size()};
}

bool Factor::is_shifted(const Vector& shift) const {
  return std::any_of(&shift[first], &shift[first] + levels, [](double s) { return s != 0; });
}

Index Factor::level_of_all(Index rows, const Weights& weights) const {
  const Index start = first_weighted_row(weights);
  for (Index i = start + 1; i < rows; ++i) {
    if (codes[i] != codes[start] && (!weights || (*weights)[i] > 0)) return -1;
  }
  return codes[start];
}

// A counting sort, with the rows of no level put first and then dropped from the starts.
LevelRows rows_by_level(const Factor& factor, Index rows) {
  std::vector<std::int32_t> next(factor.levels + 2);
  for (Index i = 0; i < rows; ++i) ++next[factor.codes[i] + 2];
  std::partial_sum(next.begin(), next.end(), next.begin());
  Buffer<std::int32_t> sorted(rows);
  for (Index i = 0; i < rows; ++i)
    sorted[next[factor.codes[i] + 1]++] = static_cast<std::int32_t>(i);
  next.pop_back();
  return {std::move(next), std::move(sorted)};
}

void check_codes(std::span<const std::int32_t> codes, Index levels) {
  const auto last = static_cast<std::uint32_t>(levels);
  for_each_chunk(partition_by_cost(std::ssize(codes), 1), [&](Range chunk) {
    std::uint32_t outside = 0;
    for (const std::int32_t code : codes.subspan(chunk.begin, chunk.size()))
      outside |= static_cast<std::uint32_t>(code) + 1 > last;
    if (outside) throw std::invalid_argument("a factor has a code that is none of its levels");
  });
}

}  // namespace fastfit
