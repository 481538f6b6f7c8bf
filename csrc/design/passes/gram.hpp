// The weighted Gram matrix of a table, in one pass over it.
#pragma once

#include <algorithm>

#include "design/passes/row_sample.hpp"

namespace fastfit {

// Σ weight·x_i·x_j over the scaled columns of [X | 1 | targets], in the upper triangle of a padded
// matrix. The rest of the matrix is undefined.
Matrix gram_matrix(const Dataset& data, const Scaling& scaling);

// The same over a sample. Any `weights` replace the dataset's, with kPanelRows places a block.
Matrix gram_matrix(const Dataset& data, const Scaling& scaling, const RowSample& sample,
                   const double* weights);

// The same over a list of rows.
Matrix gram_matrix(const Dataset& data, const Scaling& scaling, std::span<const Index> rows);

// Adds one such matrix to another.
void add_upper(Matrix& total, const Matrix& part);

// Those arguments as Design::gram() gets them.
struct GramPass {
  const Dataset& data;
  const Scaling& scaling;
  const RowSample& sample;
  const double* weights;
  const Index* listed = nullptr;  // If set, the sample counts places in this list of rows.
  Index width = data.width();
  Index stride = padded(width);

  // Calls visit(rows, their √weight or null) for each run of adjacent rows in block k.
  template <class Visit>
  void for_each_run(Index k, const Visit& visit) const {
    double scratch[kPanelRows];
    const Range places = sample.block(k);
    if (weights != nullptr) {
      kernels().square_roots(weights + k * kPanelRows, places.size(), scratch);
      return visit(places, scratch);
    }
    if (listed == nullptr) return visit(places, data.root_weights(places, scratch));
    for (Index first = places.begin, last = first; first < places.end; first = ++last) {
      while (last + 1 < places.end && listed[last + 1] == listed[last] + 1) ++last;
      const Range run{listed[first], listed[last] + 1};
      visit(run, data.root_weights(run, scratch));
    }
  }

  // Threads take blocks, and each sums a matrix of its own.
  template <class Add>
  Matrix sum_chunks(Index block_cost, Index least_blocks, const Add& add) const {
    Partition chunks = partition_by_cost(sample.blocks(), block_cost);
    chunks.chunk_size = std::max(chunks.chunk_size, least_blocks);
    const auto sum_chunk = [&](Range blocks) {
      Matrix gram(stride, stride);
      add(blocks, gram);
      return gram;
    };
    return reduce_chunks(chunks, sum_chunk, add_upper);
  }
};

// By register tiles on packed blocks, which serves any storage.
Matrix packed_gram(const GramPass& pass);

}  // namespace fastfit
