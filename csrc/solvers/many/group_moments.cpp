#include "solvers/many/group_moments.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "design/passes/gram.hpp"
#include "model/sources/source.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

// The rows are read by slabs, each of which is put in order of its groups while it is in cache.
// On 300 groups of 10,000 × 10, a quarter of this size is a third slower, and a larger one no
// faster.
constexpr Index kSlabValues = Index{1} << 18;
constexpr Index kMostSlabValues = Index{1} << 20;

Scaling guess_scaling_of(const Dataset& data, RowList rows) {
  constexpr Index kSample = 32;
  std::int32_t sample[kSample];
  for (Index k = 0; k < kSample; ++k) sample[k] = rows[k * std::ssize(rows) / kSample];
  return guess_scaling(TakenRows(data, sample).data());
}

// Sums the groups' Gram matrices over a run of slabs.
class SlabSums {
 public:
  // Keeps references. `left` has each group's rows from the first slab on.
  SlabSums(const Dataset& data, const std::vector<Scaling>& scalings, std::vector<RowList> left)
      : data_(data),
        scalings_(scalings),
        left_(std::move(left)),
        grams_(left_.size()),
        ends_(left_.size()),
        panel_(kPanelRows, data.width()) {}

  void add(Range slab) {
    listed_.clear();
    for (Index k = 0; k < std::ssize(left_); ++k) {
      const auto end = std::ranges::find_if(left_[k], [&](Index row) { return row >= slab.end; });
      listed_.insert(listed_.end(), left_[k].begin(), end);
      left_[k] = {end, left_[k].end()};
      ends_[k] = std::ssize(listed_);
    }
    if (listed_.empty()) return;
    if (std::ssize(listed_) == slab.size() && std::ranges::is_sorted(listed_))
      return add_pieces(data_, slab.begin, slab.begin + kPanelRows);
    add_pieces(TakenRows(data_, listed_).data(), 0, slab.end);
  }

  std::vector<Matrix> into_grams() { return std::move(grams_); }

 private:
  // The pieces lie in `rows` from `first` on. As many rows of X are fetched, from `ahead` on.
  void add_pieces(const Dataset& rows, Index first, Index ahead) {
    const Index width = data_.width();
    for (Index k = 0, begin = 0; k < std::ssize(ends_); begin = ends_[k++]) {
      if (begin < ends_[k] && grams_[k].cols() == 0)
        grams_[k] = Matrix(padded(width), padded(width));
      for_each_block({begin, ends_[k]}, kPanelRows, [&](Range places) {
        const Range block{first + places.begin, first + places.end};
        const Strips strips = panel_.view(block.size(), {0, width});
        double scratch[kPanelRows];
        rows.pack(block, {0, width}, scalings_[k], rows.root_weights(block, scratch), strips);
        spans_.clear();
        if (ahead + places.end <= data_.rows())
          data_.add_spans({ahead + places.begin, ahead + places.end}, spans_);
        kernels().gram(strips, 0, width, 0, grams_[k].data(), grams_[k].rows(),
                       {spans_.data(), spans_.data() + spans_.size()});
      });
    }
  }

  const Dataset& data_;
  const std::vector<Scaling>& scalings_;
  std::vector<RowList> left_;
  std::vector<Matrix> grams_;         // Empty until a group has rows.
  std::vector<std::int32_t> listed_;  // A slab's rows, one group's piece after another.
  std::vector<Index> ends_;           // Of those pieces.
  Panel panel_;
  std::vector<Span> spans_;
};

void add_grams(std::vector<Matrix>& totals, std::vector<Matrix>& parts) {
  for (Index k = 0; k < std::ssize(totals); ++k) {
    if (totals[k].cols() == 0) {
      totals[k] = std::move(parts[k]);
    } else {
      add_upper(totals[k], parts[k]);
    }
  }
}

}  // namespace

std::map<Index, Moments> moments_of_large_groups(const Dataset& data, const LevelRows& groups) {
  // A group's piece of a slab must be worth fetching its matrix for.
  const Index least_piece = std::max<Index>(32, 2 * data.width());
  std::vector<Index> large;
  for (Index group = 0; group < groups.count(); ++group) {
    if (groups.size(group) >= 32 * least_piece) large.push_back(group);
  }
  const Index count = std::ssize(large);
  const Index slab_rows = std::max(kSlabValues / data.width(), count * least_piece);
  if (large.empty() || slab_rows * data.width() > kMostSlabValues) return {};
  // A sample cannot tell whether a level or a sparse column may be shifted.
  if (std::ranges::count(data.x.shiftable_columns(data.weights), 0) > 0) return {};

  std::vector<Scaling> scalings(count);
  for_each_chunk(partition_by_cost(count, 1024 * data.width()), [&](Range chunk) {
    for (Index k = chunk.begin; k < chunk.end; ++k)
      scalings[k] = guess_scaling_of(data, groups.of(large[k]));
  });
  const auto sum_chunk = [&](Range chunk) {
    std::vector<RowList> left(count);
    for (Index k = 0; k < count; ++k) {
      const RowList rows = groups.of(large[k]);
      left[k] = {std::ranges::lower_bound(rows, chunk.begin), rows.end()};
    }
    SlabSums sums(data, scalings, std::move(left));
    for_each_block(chunk, slab_rows, [&](Range slab) {
      sums.add(slab);
      check_interrupt();
    });
    return sums.into_grams();
  };
  // A chunk's work is to outweigh clearing and merging its matrices.
  const Index chunk_rows = std::max(16 * count * least_piece, data.rows() / 128);
  std::vector<Matrix> grams =
      reduce_chunks({data.rows(), round_up(chunk_rows, slab_rows)}, sum_chunk, add_grams);

  std::map<Index, Moments> found;
  for (Index k = 0; k < count; ++k) {
    Moments moments = moments_from_gram(data, scalings[k], std::move(grams[k]));
    if (well_scaled(moments.columns, data.width())) found.emplace(large[k], std::move(moments));
  }
  return found;
}

}  // namespace fastfit
