#include "design/compressed/rounded_gather.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <numeric>

#include "runtime/thread_pool.hpp"

namespace fastfit {
namespace {

constexpr Index kTileRows = 1 << 16;  // An offset has 16 bits.
constexpr Index kLongestPiece = 128;  // Longer lines are cut, so that they too fill all lanes.

// Adjacent entries of one line, in one tile of the table.
struct Piece {
  Index first;
  std::uint16_t length;
  std::uint16_t line;
};

// Takes each line's entries from its cursor up to the tile's end. The longest pieces come first.
std::vector<Piece> cut_pieces(const CompressedLines& x, Index tile_end,
                              std::vector<std::int64_t>& cursors) {
  std::vector<Piece> pieces;
  pieces.reserve(x.count);
  std::array<Index, kLongestPiece + 1> places{};
  for (Index line = 0; line < x.count; ++line) {
    Index end = x.starts[line + 1];
    if (end > cursors[line] && x.indices[end - 1] >= tile_end)
      end = std::lower_bound(x.indices + cursors[line], x.indices + end, tile_end) - x.indices;
    for (Index first = cursors[line]; first < end; first += kLongestPiece) {
      const Index length = std::min(kLongestPiece, end - first);
      pieces.push_back(
          {first, static_cast<std::uint16_t>(length), static_cast<std::uint16_t>(line)});
      ++places[kLongestPiece - length + 1];
    }
    cursors[line] = end;
  }
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<Piece> sorted(padded(std::ssize(pieces)));
  for (const Piece& piece : pieces) sorted[places[kLongestPiece - piece.length]++] = piece;
  return sorted;
}

// Returns kStrip pieces for each slice that it adds.
std::vector<Piece> plan_slices(const CompressedLines& x, Index table_rows,
                               std::vector<Slice>& slices) {
  std::vector<Piece> all;
  std::vector<std::int64_t> cursors(x.starts, x.starts + x.count);
  for (Index tile = 0; tile < table_rows; tile += kTileRows) {
    const std::vector<Piece> pieces = cut_pieces(x, tile + kTileRows, cursors);
    for (Index at = 0; at < std::ssize(pieces); at += kStrip) {
      Slice slice{static_cast<std::int32_t>(tile), pieces[at].length, {}};
      for (Index lane = 0; lane < kStrip; ++lane) slice.lines[lane] = pieces[at + lane].line;
      slices.push_back(slice);
    }
    all.insert(all.end(), pieces.begin(), pieces.end());
  }
  return all;
}

// Returns whether floats can hold the values.
template <bool kShifted>
bool fill_slice(const CompressedLines& x, const Slice& slice, const Piece* pieces,
                SliceStep* steps) {
  std::fill_n(steps, slice.steps, SliceStep{});
  double worst = 0;
  for (Index lane = 0; lane < kStrip; ++lane) {
    const Piece piece = pieces[lane];
    const std::int32_t* indices = x.indices + piece.first;
    const double* values = x.values + piece.first;
    for (Index step = 0; step < piece.length; ++step) {
      double value = values[step];
      if constexpr (kShifted) {
        value -= x.line_shift ? x.line_shift[piece.line] : x.index_shift[indices[step]];
      }
      const auto rounded = static_cast<float>(value);
      worst = std::max(std::abs(rounded - value) - 1e-7 * std::abs(value), worst);
      steps[step].offsets[lane] = static_cast<std::uint16_t>(indices[step] - slice.first_row);
      steps[step].values[lane] = rounded;
    }
  }
  return worst == 0;
}

// Pieces are taken in the order of their lengths, which the processor cannot foresee.
void prefetch_pieces(const CompressedLines& x, const Piece* pieces) {
  for (const Piece& piece : std::span(pieces, kStrip)) {
    for (Index e = piece.first; e < piece.first + piece.length; e += kStrip) {
      __builtin_prefetch(x.indices + e);
      __builtin_prefetch(x.values + e);
    }
  }
}

}  // namespace

std::optional<RoundedGather> RoundedGather::of(const Gather& gather, Index table_rows) {
  const Index tiles = ceil_div(table_rows, kTileRows);
  if (tiles > 1 && gather.entries({0, gather.count()}) < 4 * tiles * gather.count())
    return std::nullopt;

  RoundedGather copy;
  for (const Range lines : gather.blocks()) copy.blocks_.push_back({lines});
  const Index count = std::ssize(copy.blocks_);
  std::vector<std::vector<Piece>> pieces(count);
  std::vector<Index> lengths(count);
  parallel_for(count, [&](Index b) {
    Block& block = copy.blocks_[b];
    pieces[b] = plan_slices(gather.part(block.lines), table_rows, block.slices);
    for (const Slice& slice : block.slices) lengths[b] += slice.steps;
  });

  Index total = 0;
  for (Index b = 0; b < count; ++b) {
    copy.blocks_[b].first_step = total;
    total += lengths[b];
  }
  copy.steps_.resize(total);

  std::atomic<bool> in_range = true;
  parallel_for(count, [&](Index b) {
    const Block& block = copy.blocks_[b];
    const CompressedLines x = gather.part(block.lines);
    SliceStep* steps = copy.steps_.data() + block.first_step;
    const auto fill = x.line_shift || x.index_shift ? fill_slice<true> : fill_slice<false>;
    const Piece* own = pieces[b].data();
    for (const Slice& slice : block.slices) {
      if (&slice != &block.slices.back()) prefetch_pieces(x, own + kStrip);
      if (!fill(x, slice, own, steps)) in_range = false;
      own += kStrip;
      steps += slice.steps;
    }
  });
  if (!in_range) return std::nullopt;
  return copy;
}

void RoundedGather::multiply(Range lines, const double* table, double* out) const {
  const Block& block = *std::ranges::partition_point(
      blocks_, [&](const Block& other) { return other.lines.begin < lines.begin; });
  std::fill_n(out, lines.size(), 0.0);
  kernels().gather_slices(block.slices.data(), std::ssize(block.slices),
                          steps_.data() + block.first_step, table, out);
}

void QuickGathers::make_copies() {
  if (exact_.rows.width() > 1) return;
  rows_ = RoundedGather::of(exact_.rows, exact_.columns.count());
  if (rows_) columns_ = RoundedGather::of(exact_.columns, exact_.rows.count());
  if (!columns_) rows_.reset();
}

void QuickGathers::multiply_rows(Range rows, const double* table, double* out) const {
  rows_ ? rows_->multiply(rows, table, out) : exact_.rows.multiply(rows, table, out);
}

void QuickGathers::multiply_columns(Range columns, const double* table, double* out) const {
  columns_ ? columns_->multiply(columns, table, out) : exact_.columns.multiply(columns, table, out);
}

}  // namespace fastfit
