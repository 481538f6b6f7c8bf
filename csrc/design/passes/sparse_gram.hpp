// A Gram matrix of [X | 1] that stores no zeros between levels. Its columns are put in this order:
//
//   | corner: numbers, ones, small factors | larger factors, ascending | the largest |
//
// The corner is dense. Each later column has its diagonal entry, and a list of its products with
// the columns before its own factor.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "linalg/matrix.hpp"
#include "runtime/partition.hpp"

namespace fastfit {

// What does not depend on the weights. A position is a place in the order above.
struct GramPattern {
  std::vector<std::int32_t> columns;  // Of [X | 1], at each position.
  Index corner;
  Index diagonal_from;  // The columns from this position on share no row.
  // The list of position corner + k lies from starts[k] on, and its positions ascend.
  std::vector<std::int64_t> starts;
  Buffer<std::int32_t> positions;

  Index size() const { return std::ssize(columns); }
  Range entries(Index position) const {
    return {starts[position - corner], starts[position - corner + 1]};
  }

  // The factors between the corner and the largest, as runs of positions that share no row.
  std::vector<Range> middle_factors() const;
};

// Vectors are by position.
struct SparseGram {
  // `upper` is the corner's upper triangle. The rest is left for the caller to fill.
  SparseGram(std::shared_ptr<const GramPattern> of_entries, Matrix upper);

  // A position's entries, for a pass that reads the lists in order. Short lists defeat the
  // processor's own prefetching: this makes a product with 100,000 of them twice as fast.
  [[gnu::always_inline]] Range next_list(Index position) const {
    constexpr Index kAhead = 512;
    const Range list = pattern->entries(position);
    const Index ahead = std::min<Index>(list.begin + kAhead, std::ssize(values));
    for (Index k = 0; k < 4; ++k) __builtin_prefetch(values.data() + ahead + k * kStrip);
    for (Index k = 0; k < 2; ++k)
      __builtin_prefetch(pattern->positions.data() + ahead + 2 * k * kStrip);
    return list;
  }

  // The product of a position's list with v.
  double list_product(Index position, std::span<const double> v) const {
    const Range list = next_list(position);
    const std::int32_t* at = pattern->positions.data();
    double totals[2] = {};
    Index e = list.begin;
    for (; e + 1 < list.end; e += 2) {
      totals[0] += values[e] * v[at[e]];
      totals[1] += values[e + 1] * v[at[e + 1]];
    }
    return totals[0] + totals[1] + (e < list.end ? values[e] * v[at[e]] : 0);
  }

  // Adds factor_of(position) times each position's list to the sums, on all threads.
  template <class Factor>
  void add_lists(Range positions, const Factor& factor_of, Vector& sums) const {
    if (positions.size() == 0) return;
    const std::int32_t* at = pattern->positions.data();
    const auto sum_chunk = [&](Range chunk) {
      Vector part(pattern->diagonal_from);
      const Range own = lists_of(positions, chunk);
      for (Index j = own.begin; j < own.end; ++j) {
        const double factor = factor_of(j);
        const Range list = factor == 0 ? Range{} : next_list(j);
        for (Index e = list.begin; e < list.end; ++e) part[at[e]] += factor * values[e];
      }
      return part;
    };
    axpy(1, reduce_chunks(chunks_of(positions), sum_chunk, add_vector), sums);
  }

  // Chunks of the work on some positions past the corner, whose lists may be very uneven, and the
  // positions of one such chunk.
  Partition chunks_of(Range positions) const;
  Range lists_of(Range positions, Range chunk) const;

  // The product of v with the leading rows and columns, as many as v has: all, or those before
  // diagonal_from. `own_diagonal` replaces the matrix's.
  Vector multiply(std::span<const double> v, const Vector& own_diagonal) const;

  // Σ weight·list·listᵀ over some positions, in the first `size` rows and columns, above and on the
  // diagonal. The lists are made dense a block at a time.
  Matrix gram_of_lists(Range positions, Index size, const double* weights) const;

  void scale(double factor);

  // Adds the matrix of other rows of the same columns, whose lists may differ.
  void add(const SparseGram& other);

  std::shared_ptr<const GramPattern> pattern;
  Matrix corner;  // Above the diagonal.
  Vector diagonal;
  Buffer<double> values;
};

}  // namespace fastfit
