#include "design/sparse_gram.hpp"

#include <algorithm>
#include <utility>

namespace fastfit {

SparseGram::SparseGram(std::shared_ptr<const GramPattern> of_entries, Matrix upper)
    : pattern(std::move(of_entries)),
      corner(std::move(upper)),
      diagonal(pattern->size()),
      values(pattern->positions.size()) {
  for (Index at = 0; at < pattern->corner; ++at) diagonal[at] = std::exchange(corner(at, at), 0);
}

// Each chunk sums a vector over the earlier positions, and must be worth that.
Partition SparseGram::chunks_of(Range positions) const {
  const Index entries = pattern->starts[positions.end - pattern->corner] -
                        pattern->starts[positions.begin - pattern->corner];
  const Index cost = 2 * (entries / std::max<Index>(positions.size(), 1) + 2);
  Partition chunks = partition_by_cost(positions.size(), cost);
  chunks.chunk_size = std::max(chunks.chunk_size, 8 * pattern->diagonal_from / cost);
  return chunks;
}

Vector SparseGram::multiply(std::span<const double> v, const Vector& own_diagonal) const {
  Vector product = symmetric_product(corner, v.first(pattern->corner));
  product.resize(v.size());
  const auto own_entry = [&](Index at) {
    product[at] = list_product(at, v);
    return v[at];
  };
  add_lists({pattern->corner, std::ssize(v)}, own_entry, product);
  for (Index at = 0; at < std::ssize(v); ++at) product[at] += own_diagonal[at] * v[at];
  return product;
}

}  // namespace fastfit
