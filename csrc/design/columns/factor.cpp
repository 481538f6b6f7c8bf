#include "design/columns/factor.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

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

// A counting sort, with the rows of no level put first. Each part of the rows has a counter for
// every level, and how many parts there are changes nothing in the result.
LevelRows rows_by_level(const Factor& factor, Index rows) {
  const Index places = factor.levels + 1;
  const Index most_parts = std::clamp<Index>(rows / (2 * places + (1 << 14)), 1, thread_count());
  const Partition parts{rows, ceil_div(rows, most_parts)};
  const Index stride = round_up(places, 32);  // So that no two parts share a cache line.
  Buffer<std::int32_t> next(parts.count() * stride);
  parallel_for(parts.count(), [&](Index part) {
    std::int32_t* counts = &next[part * stride];
    std::fill_n(counts, places, 0);
    for (const std::int32_t code : std::span(factor.codes + parts[part].begin, parts[part].size()))
      ++counts[code + 1];
  });
  LevelRows sorted{std::vector<std::int32_t>(places), Buffer<std::int32_t>(rows)};
  for_each_chunk(partition_by_cost(places, 4 * parts.count()), [&](Range chunk) {
    for (Index part = 0; part < parts.count(); ++part) {
      for (Index j = chunk.begin; j < chunk.end; ++j)
        sorted.starts[j] += std::exchange(next[part * stride + j], sorted.starts[j]);
    }
  });
  std::partial_sum(sorted.starts.begin(), sorted.starts.end(), sorted.starts.begin());
  parallel_for(parts.count(), [&](Index part) {
    std::int32_t* by_code = &next[part * stride] + 1;
    for (Index j = 0; j < factor.levels; ++j) by_code[j] += sorted.starts[j];
    const Range own = parts[part];
    for (Index i = own.begin; i < own.end; ++i)
      sorted.rows[by_code[factor.codes[i]]++] = static_cast<std::int32_t>(i);
  });
  return sorted;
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
