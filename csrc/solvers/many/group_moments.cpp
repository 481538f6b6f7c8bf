#include "solvers/many/group_moments.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "design/passes/gram.hpp"
#include "model/sources/source.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

// A task takes a slab of the rows, which is to stay in the last cache while each group's piece of
// it is gathered. A piece's copy and matrix cost as much as summing about 128 rows of 10 columns.
constexpr Index kMostSlabValues = Index{1} << 20;
constexpr Index kLeastPieceRows = 128;
constexpr Index kBestPieceRows = 512;

Scaling guess_scaling_of(const Dataset& data, RowList rows) {
  constexpr Index kSample = 32;
  std::int32_t sample[kSample];
  for (Index k = 0; k < kSample; ++k) sample[k] = rows[k * std::ssize(rows) / kSample];
  return guess_scaling(TakenRows(data, sample).data());
}

Matrix gram_of_piece(const Dataset& data, const Scaling& scaling, RowList rows, Range slab) {
  const RowList piece(std::ranges::lower_bound(rows, slab.begin),
                      std::ranges::lower_bound(rows, slab.end));
  if (piece.empty()) return {};
  const Range around{piece.front(), piece.back() + 1};
  if (around.size() == std::ssize(piece)) return gram_matrix(data, scaling, {around}, nullptr);
  return gram_matrix(TakenRows(data, piece).data(), scaling);
}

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
  // The groups' matrices must be small beside a slab.
  const Index least_piece = std::max(kLeastPieceRows, 16 * data.width());
  std::vector<Index> large;
  for (Index group = 0; group < groups.count(); ++group) {
    if (groups.size(group) >= 8 * least_piece) large.push_back(group);
  }
  const Index count = std::ssize(large);
  const Index most_rows = kMostSlabValues / data.width();
  if (large.empty() || count * least_piece > most_rows) return {};
  // A sample cannot tell whether a level or a sparse column may be shifted.
  if (std::ranges::count(data.x.shiftable_columns(data.weights), 0) > 0) return {};

  std::vector<Scaling> scalings(count);
  for_each_chunk(partition_by_cost(count, 1024 * data.width()), [&](Range chunk) {
    for (Index k = chunk.begin; k < chunk.end; ++k)
      scalings[k] = guess_scaling_of(data, groups.of(large[k]));
  });
  const Index slab_rows = std::clamp(count * kBestPieceRows, most_rows / 8, most_rows);
  const auto sum_slab = [&](Range slab) {
    std::vector<Matrix> grams(count);
    for (Index k = 0; k < count; ++k)
      grams[k] = gram_of_piece(data, scalings[k], groups.of(large[k]), slab);
    check_interrupt();
    return grams;
  };
  std::vector<Matrix> grams = reduce_chunks({data.rows(), slab_rows}, sum_slab, add_grams);

  std::map<Index, Moments> found;
  for (Index k = 0; k < count; ++k) {
    Moments moments = moments_from_gram(data, scalings[k], std::move(grams[k]));
    if (well_scaled(moments.columns, data.width())) found.emplace(large[k], std::move(moments));
  }
  return found;
}

}  // namespace fastfit
