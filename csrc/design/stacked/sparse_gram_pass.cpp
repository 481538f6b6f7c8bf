#include "design/stacked/sparse_gram_pass.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "design/passes/gram.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

// The corner takes a factor if it then has few enough levels for the second-level cache. Small
// factors may take it further: their products are dense, and are summed twice as fast there.
bool suits_corner(Index levels, Index total_levels) {
  return total_levels <= (levels <= 64 ? 1024 : 256);
}

// A level's rows lie all over the table, so they are fetched this many ahead.
constexpr Index kAhead = 48;

// The values are distinct, and kStrip more may be read past them. Counting the smaller ones takes
// no branch, which on lists of 20 is four times as fast as a sort.
void append_sorted(std::span<std::int32_t> values, Buffer<std::int32_t>& list) {
  constexpr Index kMostCounted = 64;
  const Index first = std::ssize(list);
  if (std::ssize(values) > kMostCounted) {
    std::ranges::sort(values);
    list.insert(list.end(), values.begin(), values.end());
    return;
  }
  list.resize(first + values.size());
  for_each_block({0, std::ssize(values)}, kStrip, [&](Range part) {
    std::int32_t own[kStrip];
    std::int32_t places[kStrip] = {};
    std::copy_n(&values[part.begin], kStrip, own);
    for (const std::int32_t other : values) {
#pragma GCC unroll 1
      for (Index k = 0; k < kStrip; ++k) places[k] += other < own[k];
    }
    for (Index k = 0; k < part.size(); ++k) list[first + places[k]] = own[k];
  });
}

}  // namespace

SparseGramPass::SparseGramPass(const Stack& parts)
    : parts_(parts),
      full_count_(std::ssize(parts.numbers) + parts.segments() + 1),
      pattern_(std::make_shared<GramPattern>()) {
  order_columns();
  pattern_->starts.assign(1, 0);
  if (small_count_ == std::ssize(factors_)) return;
  copy_positions();
  parallel_for(std::ssize(factors_) - small_count_, [&](Index k) {
    Ordered& large = factors_[small_count_ + k];
    large.rows = rows_by_level(large.factor, parts.rows);
  });
  for (Index f = small_count_; f < std::ssize(factors_); ++f) find_lists(f);
}

void SparseGramPass::order_columns() {
  std::vector<Factor> sorted = parts_.factors;
  std::ranges::sort(sorted, {}, [](const Factor& f) { return std::pair(f.levels, f.first); });
  std::vector<std::int32_t>& columns = pattern_->columns;
  columns.reserve(parts_.cols + 1);
  Stack corner{parts_.rows};
  for (const NumberColumn& number : parts_.numbers) {
    columns.push_back(static_cast<std::int32_t>(number.position));
    corner.add(number.column);
  }
  for (const Curve& curve : parts_.curves) {
    for (Index j = curve.first; j < curve.columns().end; ++j)
      columns.push_back(static_cast<std::int32_t>(j));
    corner.add_curve(curve.positions, curve.segments);
  }
  columns.push_back(static_cast<std::int32_t>(parts_.cols));
  for (const Factor& factor : sorted) {
    factors_.push_back({factor, std::ssize(columns), {}});
    for (Index j = factor.first; j < factor.columns().end; ++j)
      columns.push_back(static_cast<std::int32_t>(j));
    if (!suits_corner(factor.levels, std::ssize(columns) - full_count())) continue;
    corner.add(factor.codes, factor.values, factor.levels);
    ++small_count_;
  }
  pattern_->corner = corner.cols + 1;
  const bool all_small = small_count_ == std::ssize(factors_);
  pattern_->diagonal_from = all_small ? pattern_->size() : factors_.back().position;
  corner_ = std::make_unique<StackedDesign>(std::move(corner));
}

void SparseGramPass::copy_positions() {
  const Index width = std::ssize(factors_) - 1;
  row_positions_.resize(parts_.rows * width);
  for_each_chunk(partition_by_cost(parts_.rows, width), [&](Range chunk) {
    for_each_block(chunk, kMaxBlockRows, [&](Range rows) {
      for (Index f = 0; f < width; ++f) {
        const std::int32_t* codes = factors_[f].factor.codes;
        const auto first = static_cast<std::int32_t>(factors_[f].position);
        for (Index i = rows.begin; i < rows.end; ++i)
          row_positions_[i * width + f] = (first + codes[i]) * (codes[i] >= 0);
      }
    });
  });
}

// Levels may be very uneven, so they are cut by their rows. Each chunk clears a vector over the
// earlier positions, and must be worth that.
std::vector<Range> SparseGramPass::chunks_of(Index f) const {
  const std::vector<std::int32_t>& starts = factors_[f].rows.starts;
  const Index levels = factors_[f].factor.levels;
  const Index cost = 2 * f + 8;
  const Index least = std::max(partition_by_cost(parts_.rows + levels, cost).chunk_size,
                               2 * factors_[f].position / cost);
  std::vector<Range> chunks;
  for (Index begin = 0; begin < levels; begin = chunks.back().end) {
    const auto is_short = [&](Index end) {
      return starts[end] - starts[begin] + end - begin < least;
    };
    const auto ends = std::views::iota(begin + 1, levels + 1);
    const auto end = std::ranges::partition_point(ends, is_short);
    chunks.push_back({begin, end == ends.end() ? levels : *end});
  }
  return chunks;
}

void SparseGramPass::find_lists(Index f) {
  const Ordered& large = factors_[f];
  const auto& [starts, rows] = large.rows;
  const Index width = std::ssize(factors_) - 1;
  const std::vector<Range> chunks = chunks_of(f);
  std::vector<std::int64_t>& ends = pattern_->starts;
  const Index first = std::ssize(ends);
  ends.resize(first + large.factor.levels);
  std::vector<Buffer<std::int32_t>> lists(chunks.size());
  parallel_for(std::ssize(chunks), [&](Index chunk) {
    // Room for the most that there can be. Growing would leave holes in the heap.
    const Index chunk_rows = starts[chunks[chunk].end] - starts[chunks[chunk].begin];
    lists[chunk].reserve(chunks[chunk].size() * full_count() +
                         std::min(chunk_rows * f, chunks[chunk].size() * large.position));
    std::vector<std::int32_t> last_level(large.position, -1);
    std::vector<std::int32_t> found(large.position + 1 + kStrip);
    for (Index level = chunks[chunk].begin; level < chunks[chunk].end; ++level) {
      Index count = 0;
      for (; count < full_count(); ++count) found[count] = static_cast<std::int32_t>(count);
      last_level[0] = static_cast<std::int32_t>(level);
      for (Index e = starts[level]; e < starts[level + 1]; ++e) {
        const Index ahead = rows[std::min(e + kAhead, parts_.rows - 1)];
        __builtin_prefetch(rows.data() + e + 8 * kAhead);
        __builtin_prefetch(row_positions_.data() + ahead * width);
        const std::int32_t* own = row_positions_.data() + rows[e] * width;
        for (Index g = 0; g < f; ++g) {
          found[count] = own[g];
          count += std::exchange(last_level[own[g]], level) != level;
        }
        if (count == large.position) break;
      }
      if (large.position < 16 * count) {  // Then a scan is quicker than a sort.
        count = full_count();
        for (Index at = count; at < large.position; ++at) {
          found[count] = static_cast<std::int32_t>(at);
          count += last_level[at] == level;
        }
        lists[chunk].insert(lists[chunk].end(), found.data(), found.data() + count);
      } else {
        append_sorted(std::span(found).first(count), lists[chunk]);
      }
      ends[first + level] = count;
    }
  });
  for (Index k = first; k < std::ssize(ends); ++k) ends[k] += ends[k - 1];
  pattern_->positions.resize(ends.back());
  parallel_for(std::ssize(chunks), [&](Index chunk) {
    std::ranges::copy(lists[chunk], &pattern_->positions[ends[first + chunks[chunk].begin - 1]]);
  });
  check_interrupt();
}

// The corner's own design has the ones last, and not after the numbers.
Matrix SparseGramPass::sum_corner(const Scaling& scaling, const Vector& weights) const {
  const Index size = pattern_->corner;
  const Index ones = full_count() - 1;
  const auto own_column = [&](Index at) { return at == ones ? size - 1 : at - (at > ones); };
  Scaling own(size);
  for (Index at = 0; at < size; ++at) {
    own.shift[own_column(at)] = scaling.shift[pattern_->columns[at]];
    own.scale[own_column(at)] = scaling.scale[pattern_->columns[at]];
  }
  const Matrix sums =
      gram_matrix({*corner_, {}, std::nullopt, true}, own, {{0, parts_.rows}}, weights.data());
  Matrix corner(size, size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i)
      corner(i, j) =
          sums(std::min(own_column(i), own_column(j)), std::max(own_column(i), own_column(j)));
  }
  return corner;
}

// Numbers are read in their own order, so that they need no copy.
void SparseGramPass::sum_numbers(const Ordered& large, const Scaling& scaling,
                                 const Vector& weights, SparseGram& gram) const {
  const Factor& factor = large.factor;
  const bool is_counted = factor.is_counted(scaling.shift);
  // Each chunk clears and adds a vector of the levels, and must be worth that.
  const Partition chunks =
      partition_by_cost(parts_.rows, 2, round_up(8 * factor.levels + 1, kMaxBlockRows));
  parallel_for(std::ssize(parts_.numbers), [&](Index c) {
    const auto& [column, position] = parts_.numbers[c];
    const double shift = scaling.shift[position];
    const double scale = scaling.scale[position];
    const auto sum_chunk = [&](Range chunk) {
      Vector sums(factor.levels);
      for_each_block(chunk, kMaxBlockRows, [&](Range rows) {
        double terms[kMaxBlockRows];
        double scratch[kMaxBlockRows];
        const double* values = column.read(rows, scratch);
        for (Index i = 0; i < rows.size(); ++i)
          terms[i] = (values[i] - shift) * scale * weights[rows.begin + i];
        LevelBlock block = is_counted ? factor.block(rows)
                                      : factor.transformed(rows, scaling.shift.data(),
                                                           scaling.scale.data(), scratch);
        block.first = 0;
        kernels().project_levels(&block, 1, terms, sums.data());
      });
      return sums;
    };
    const Vector sums = reduce_chunks(chunks, sum_chunk, add_vector);
    for_each_chunk(partition_by_cost(factor.levels, 32), [&](Range levels) {
      for (Index level = levels.begin; level < levels.end; ++level) {
        gram.values[pattern_->entries(large.position + level).begin + c] =
            sums[level] * (is_counted ? scaling.scale[factor.first + level] : 1);
      }
    });
  });
}

// `at` is the position of the curve's first column.
void SparseGramPass::sum_curve(const Ordered& large, const Curve& curve, Index at,
                               const Scaling& scaling, const Vector& weights,
                               SparseGram& gram) const {
  const double* shift = scaling.shift.data();
  const double* scale = scaling.scale.data();
  const auto sum_chunk = [&](Range chunk) {
    Matrix sums(2 * curve.segments, large.factor.levels);  // Of the fractions, then the indicators.
    for_each_block(chunk, kMaxBlockRows, [&](Range rows) {
      std::int32_t codes[kMaxBlockRows];
      double values[2][kMaxBlockRows];
      curve.split(rows, shift, scale, codes, values[0]);
      const LevelBlock both[] = {{codes, values[0], 0, curve.segments, rows.size()},
                                 {codes, nullptr, curve.segments, curve.segments, rows.size()}};
      LevelBlock levels = large.factor.transformed(rows, shift, scale, values[1]);
      levels.first = 0;
      kernels().cross_levels(both, 2, levels, &weights[rows.begin], sums.data(), sums.rows());
    });
    return sums;
  };
  const Index least_rows = round_up(4 * curve.segments * large.factor.levels, kMaxBlockRows);
  Matrix sums = reduce_chunks(partition_by_cost(parts_.rows, 4, least_rows), sum_chunk, add_matrix);
  for (Index level = 0; level < large.factor.levels; ++level) {
    curve.add_other_segments(&sums(curve.segments, level), shift, scale, &sums(0, level));
    std::copy_n(&sums(0, level), curve.segments,
                &gram.values[pattern_->entries(large.position + level).begin + at]);
  }
}

// With kCounts, all the factors so far are unshifted indicators, and scales are applied to the
// sums.
template <bool kCounts>
void SparseGramPass::sum_levels(Index f, Range levels, const Scaling& by_position,
                                const Vector& weights, SparseGram& gram) const {
  const Ordered& large = factors_[f];
  const auto& [starts, rows] = large.rows;
  const Index width = std::ssize(factors_) - 1;
  const auto entry = [&](Index g, Index row, Index at) {
    if constexpr (kCounts) return 1.0;
    return (factors_[g].factor.value(row) - by_position.shift[at]) * by_position.scale[at];
  };
  const auto later_scale = [&](Index at) { return kCounts ? by_position.scale[at] : 1.0; };
  // The sums end with the level's own: Σ weight·value and Σ weight·value².
  const auto add_rows = [&](Index at, Range sorted, Vector& sums) {
    double total = 0;
    double squares = 0;
    for (Index e = sorted.begin; e < sorted.end; ++e) {
      const Index ahead = rows[std::min(e + kAhead, parts_.rows - 1)];
      __builtin_prefetch(row_positions_.data() + ahead * width);
      __builtin_prefetch(&weights[ahead]);
      __builtin_prefetch(rows.data() + e + 8 * kAhead);
      const Index row = rows[e];
      const double value = entry(f, row, at);
      const double share = weights[row] * value;
      total += share;
      squares += share * value;
      const std::int32_t* own = row_positions_.data() + row * width;
      for (Index g = 0; g < f; ++g) sums[own[g]] += share * entry(g, row, own[g]);
    }
    sums[large.position] = total;
    sums[large.position + 1] = squares;
  };
  // A level of many rows is shared among tasks.
  const Index most_rows = std::max(parts_.rows / 256, (1 << 13) + 2 * large.position);
  Vector sums(large.position + 2);
  for (Index level = levels.begin; level < levels.end; ++level) {
    const Index at = large.position + level;
    const Index first = starts[level];
    if (large.rows.size(level) <= most_rows) {
      add_rows(at, {first, starts[level + 1]}, sums);
    } else {
      const auto sum_part = [&](Range part) {
        Vector own(sums.size());
        add_rows(at, {first + part.begin, first + part.end}, own);
        return own;
      };
      sums = reduce_chunks({large.rows.size(level), most_rows}, sum_part, add_vector);
    }
    const double scale = later_scale(at);
    const Range list = gram.next_list(at);
    gram.diagonal[at] = sums[large.position + 1] * scale * scale;
    gram.values[list.begin + full_count() - 1] = sums[large.position] * scale;
    for (Index e = list.begin + full_count(); e < list.end; ++e) {
      const Index other = pattern_->positions[e];
      gram.values[e] = std::exchange(sums[other], 0.0) * scale * later_scale(other);
    }
  }
}

SparseGram SparseGramPass::sum(const Scaling& scaling, const Vector& weights) const {
  SparseGram gram(pattern_, sum_corner(scaling, weights));
  Scaling by_position(pattern_->size());
  for (Index at = 0; at < pattern_->size(); ++at) {
    by_position.shift[at] = scaling.shift[pattern_->columns[at]];
    by_position.scale[at] = scaling.scale[pattern_->columns[at]];
  }
  bool all_counted = true;
  for (Index f = 0; f < std::ssize(factors_); ++f) {
    const Factor& factor = factors_[f].factor;
    all_counted = all_counted && factor.is_counted(scaling.shift);
    if (f < small_count_) continue;
    const std::vector<Range> chunks = chunks_of(f);
    parallel_for(std::ssize(chunks), [&](Index chunk) {
      const Range levels = chunks[chunk];
      all_counted ? sum_levels<true>(f, levels, by_position, weights, gram)
                  : sum_levels<false>(f, levels, by_position, weights, gram);
    });
    sum_numbers(factors_[f], scaling, weights, gram);
    parallel_for(std::ssize(parts_.curves), [&](Index c) {
      Index at = std::ssize(parts_.numbers);
      for (const Curve& earlier : std::span(parts_.curves).first(c)) at += earlier.segments;
      sum_curve(factors_[f], parts_.curves[c], at, scaling, weights, gram);
    });
    check_interrupt();
  }
  return gram;
}

}  // namespace fastfit
