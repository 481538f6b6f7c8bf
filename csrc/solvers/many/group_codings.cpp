#include "solvers/many/group_codings.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "design/design.hpp"
#include "linalg/double_double.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

struct Mean {
  DoubleDouble sum;
  double count = 0;

  void add(double value) {
    if (!std::isfinite(value)) return;
    sum.add(value);
    ++count;
  }

  void merge(const Mean& other) {
    sum.merge(other.sum);
    count += other.count;
  }

  double value() const {
    const double first = sum.high / count;
    return first + (std::fma(-first, count, sum.high) + sum.low) / count;
  }
};

// With NaN in the gaps.
void read_cells(const PresentCells& cells, Range rows, double* out) {
  kernels().to_doubles(cells.values.from(rows.begin), rows.size(), out);
  for (Index i = 0; cells.gaps && i < rows.size(); ++i)
    out[i] = cells.gaps[rows.begin + i] ? std::numeric_limits<double>::quiet_NaN() : out[i];
}

// Each chunk of the rows sums a table of its own, which must be small beside it.
Partition chunks_for_table(Index rows, Index table_size) {
  Partition chunks = partition_by_cost(rows, 2);
  chunks.chunk_size = std::max(chunks.chunk_size, 8 * table_size);
  return chunks;
}

// Each chunk first reads the whole of its first window.
Partition chunks_of_windows(CodeList lengths, Index cost) {
  Partition chunks = partition_by_cost(std::ssize(lengths), cost);
  chunks.chunk_size = std::max<Index>(chunks.chunk_size, Index{2} * std::ranges::max(lengths));
  return chunks;
}

Range window_of(CodeList lengths, Index end) {
  return {end + 1 - lengths[end], end + 1};
}

// The rows in each slot, of a window that only moves on.
class SlidingCounts {
 public:
  SlidingCounts(CodeList slots, Index slot_count) : slots_(slots), counts_(slot_count) {}

  void move_to(Range window) {
    for (Index i = rows_.begin; i < std::min(window.begin, rows_.end); ++i) {
      if (slots_[i] >= 0) distinct_ -= --counts_[slots_[i]] == 0;
    }
    for (Index i = std::max(window.begin, rows_.end); i < window.end; ++i) {
      if (slots_[i] >= 0) distinct_ += counts_[slots_[i]]++ == 0;
    }
    rows_ = window;
  }

  const std::vector<std::int32_t>& counts() const { return counts_; }
  std::int32_t distinct() const { return distinct_; }

  std::int32_t fewest() const {
    std::int32_t least = std::numeric_limits<std::int32_t>::max();
    for (const std::int32_t count : counts_) least = std::min(least, count > 0 ? count : least);
    return least;
  }

 private:
  CodeList slots_;
  std::vector<std::int32_t> counts_;
  Range rows_{0, 0};
  std::int32_t distinct_ = 0;
};

}  // namespace

void count_by_group(CodeList groups, CodeList slots, GroupTable<std::int32_t> counts) {
  // The table may be far larger than the rows, so a task takes some groups, and reads all rows.
  const Index bands = counts.groups * counts.width > 1 << 18 ? thread_count() : 1;
  for_each_chunk({counts.groups, ceil_div(counts.groups, bands)}, [&](Range band) {
    std::fill_n(counts.of(band.begin).data(), band.size() * counts.width, 0);
    for (Index i = 0; i < std::ssize(groups); ++i) {
      if (groups[i] >= band.begin && groups[i] < band.end) ++counts.of(groups[i])[slots[i]];
    }
  });
}

void means_by_group(const PresentCells& cells, CodeList groups, std::span<double> means) {
  const auto sum_chunk = [&](Range chunk) {
    std::vector<Mean> sums(means.size());
    for_each_block(chunk, kMaxBlockRows, [&](Range rows) {
      double values[kMaxBlockRows];
      read_cells(cells, rows, values);
      for (Index i = rows.begin; i < rows.end; ++i) sums[groups[i]].add(values[i - rows.begin]);
    });
    return sums;
  };
  const auto merge = [](std::vector<Mean>& total, const std::vector<Mean>& part) {
    for (Index g = 0; g < std::ssize(total); ++g) total[g].merge(part[g]);
  };
  const Partition chunks = chunks_for_table(std::ssize(groups), std::ssize(means));
  std::ranges::transform(reduce_chunks(chunks, sum_chunk, merge), means.begin(), &Mean::value);
}

void rank_levels(GroupTable<const std::int32_t> counts, const LevelOrder& order,
                 GroupTable<std::int32_t> ranks) {
  constexpr std::int64_t kMostRows = std::numeric_limits<std::int32_t>::max();
  for_each_chunk(partition_by_cost(counts.groups, 64 + 2 * counts.width), [&](Range chunk) {
    std::vector<std::pair<std::int64_t, Index>> kept;  // A key to sort by, and the slot.
    for (Index group = chunk.begin; group < chunk.end; ++group) {
      kept.clear();
      bool has_pool = false;
      for (Index slot = 0; slot < counts.width; ++slot) {
        const std::int32_t count = counts.of(group)[slot];
        if (count == 0) continue;
        if (slot >= std::ssize(order.by_text) || count < order.least[group]) {
          has_pool = true;
        } else {
          const bool leads = slot == 0 && order.first_is_chosen;
          kept.emplace_back(leads ? -1 : (kMostRows - count) << 32 | order.by_text[slot], slot);
        }
      }
      std::ranges::sort(kept);
      const auto size = static_cast<std::int32_t>(kept.size());
      std::ranges::fill(ranks.of(group), has_pool ? size : -1);
      for (std::int32_t rank = 0; rank < size; ++rank) ranks.of(group)[kept[rank].second] = rank;
    }
  });
}

void look_up(GroupTable<const std::int32_t> table, CodeList groups, CodeList slots,
             std::int32_t* out) {
  for_each_chunk(partition_by_cost(std::ssize(groups), 4), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      const Index group = groups[i] + (groups[i] < 0 ? table.groups : 0);
      out[i] = table.of(group)[slots[i] + (slots[i] < 0 ? table.width : 0)];
    }
  });
}

void take_along(GroupTable<const double> values, GroupTable<const std::int32_t> positions,
                double absent, GroupTable<double> out) {
  const Index run = values.groups / positions.groups;
  for_each_chunk(partition_by_cost(values.groups, 4 + 2 * out.width), [&](Range chunk) {
    for (Index row = chunk.begin; row < chunk.end; ++row) {
      const auto own = values.of(row);
      std::ranges::transform(positions.of(row / run), out.of(row).begin(),
                             [&](Index at) { return at < 0 ? absent : own[at]; });
    }
  });
}

void scan_window_levels(CodeList slots, Index slot_count, CodeList lengths, std::int32_t* distinct,
                        std::int32_t* fewest) {
  for_each_chunk(chunks_of_windows(lengths, 8), [&](Range chunk) {
    SlidingCounts window(slots, slot_count);
    for (Index end = chunk.begin; end < chunk.end; ++end) {
      window.move_to(window_of(lengths, end));
      distinct[end] = window.distinct();
      if (fewest) fewest[end] = window.fewest();
    }
  });
}

void count_by_window(CodeList slots, CodeList lengths, CodeList ends,
                     GroupTable<std::int32_t> counts) {
  SlidingCounts window(slots, counts.width);
  for (Index k = 0; k < std::ssize(ends); ++k) {
    window.move_to(window_of(lengths, ends[k]));
    std::ranges::copy(window.counts(), counts.of(k).begin());
  }
}

// A window is a tail of the rows before some cut, and a head of those after it.
void means_by_window(const PresentCells& cells, CodeList lengths, double* means) {
  for_each_chunk(chunks_of_windows(lengths, 16), [&](Range chunk) {
    const Index first = window_of(lengths, chunk.begin).begin;
    Buffer<double> values(chunk.end - first);
    read_cells(cells, {first, chunk.end}, values.data());
    std::vector<Mean> tails;  // By their number of rows.
    Mean head;
    for (Index end = chunk.begin, cut = -1; end < chunk.end; ++end) {
      const Index begin = window_of(lengths, end).begin;
      if (begin > cut) {
        cut = end;
        head = {};
        tails.assign(1, head);
        for (Index i = cut - 1; i >= begin; --i)
          tails.emplace_back(tails.back()).add(values[i - first]);
      }
      head.add(values[end - first]);
      Mean whole = tails[cut - begin];
      whole.merge(head);
      means[end] = whole.value();
    }
  });
}

}  // namespace fastfit
