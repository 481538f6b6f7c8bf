#include "design/compressed/compressed.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

#include "runtime/partition.hpp"

namespace fastfit {

// A counting sort. Threads take equal numbers of entries, and each has a counter for every column,
// so there are few of them unless the columns are long.
Compressed transpose_compressed(CompressedView x, Index rows, Index cols) {
  const Index entries = x.starts[rows];
  const Index parts = std::clamp<Index>(entries / (3 * cols + (1 << 15)), 1, thread_count());
  const auto first_row = [&](Index part) {
    return std::lower_bound(x.starts, x.starts + rows, entries * part / parts) - x.starts;
  };
  Buffer<std::int64_t> places(parts * cols);
  parallel_for(parts, [&](Index part) {
    std::fill_n(places.data() + part * cols, cols, 0);
    const Index end = x.starts[first_row(part + 1)];
    for (Index e = x.starts[first_row(part)]; e < end; ++e) ++places[part * cols + x.indices[e]];
  });
  Compressed result{Buffer<std::int64_t>(cols + 1), Buffer<std::int32_t>(entries),
                    Buffer<double>(entries)};
  for_each_chunk(partition_by_cost(cols, 2 * parts), [&](Range chunk) {
    for (Index j = chunk.begin; j < chunk.end; ++j) {
      Index count = 0;
      for (Index part = 0; part < parts; ++part)
        count += std::exchange(places[part * cols + j], count);
      result.starts[j + 1] = count;
    }
  });
  result.starts[0] = 0;
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  // Every part writes all over the result, so they would all wait for the same page faults.
  if (parts > 2) {
    constexpr Index kValuesInPage = 512;
    for_each_chunk(partition_by_cost(entries, 1), [&](Range chunk) {
      for (Index e = chunk.begin; e < chunk.end; e += kValuesInPage) {
        result.indices[e] = 0;
        result.values[e] = 0;
      }
    });
  }
  parallel_for(parts, [&](Index part) {
    constexpr Index kEntriesAhead = 24;
    std::int64_t* own = places.data() + part * cols;
    std::int32_t* indices = result.indices.data();
    double* values = result.values.data();
    for (Index j = 0; j < cols; ++j) own[j] += result.starts[j];
    for (Index i = first_row(part), end = first_row(part + 1); i < end; ++i) {
      for (Index e = x.starts[i], last = x.starts[i + 1]; e < last; ++e) {
        // Stores that miss the cache would otherwise wait in turn.
        const Index soon = own[x.indices[std::min(e + kEntriesAhead, entries - 1)]];
        __builtin_prefetch(indices + soon, 1);
        __builtin_prefetch(values + soon, 1);
        const Index to = own[x.indices[e]]++;
        indices[to] = static_cast<std::int32_t>(i);
        values[to] = x.values[e];
      }
    }
  });
  return result;
}

template <class Integer>
bool check_compressed(std::span<const std::int64_t> starts, std::span<const Integer> indices,
                      Index cols) {
  if (starts.empty() || starts.front() != 0 || starts.back() > std::ssize(indices) ||
      !std::ranges::is_sorted(starts)) {
    throw std::invalid_argument(
        "X is a malformed sparse matrix: indptr must rise from 0 to at most the number of entries");
  }
  const Index rows = std::ssize(starts) - 1;
  const auto count_descents = [&](Range chunk) {
    // The entries are read as one run, which vectorises. A descent at a row's start is then let
    // off.
    const Index first = starts[chunk.begin];
    const Index end = starts[chunk.end];
    const auto last =
        static_cast<Integer>(std::min<Index>(cols - 1, std::numeric_limits<Integer>::max()));
    const auto is_outside = [last](Integer index) { return (index < 0) | (index > last); };
    Index descents = 0;
    Integer outside = first < end ? is_outside(indices[first]) : 0;
    for (Index e = first + 1; e < end; ++e) {
      outside |= is_outside(indices[e]);
      descents += indices[e] <= indices[e - 1];
    }
    if (outside) {
      const Index e =
          std::find_if(indices.begin() + first, indices.end(), is_outside) - indices.begin();
      throw std::invalid_argument("X is a malformed sparse matrix: indices[" + std::to_string(e) +
                                  "] is outside 0.." + std::to_string(cols - 1));
    }
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      const Index e = starts[i];
      if (e > first && e < starts[i + 1]) descents -= indices[e] <= indices[e - 1];
    }
    return descents;
  };
  return reduce_chunks(partition_by_cost(rows, starts.back() / (rows + 1) + 1), count_descents,
                       [](Index& total, Index part) { total += part; }) == 0;
}

template bool check_compressed(std::span<const std::int64_t>, std::span<const std::int32_t>, Index);
template bool check_compressed(std::span<const std::int64_t>, std::span<const std::int64_t>, Index);

}  // namespace fastfit
