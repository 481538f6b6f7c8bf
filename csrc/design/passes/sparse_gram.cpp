#include "design/passes/sparse_gram.hpp"

#include <algorithm>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "design/passes/gram.hpp"
#include "design/sparse/sparse_design.hpp"

namespace fastfit {
namespace {

// In entries. A list itself costs about two.
Index work_of(const GramPattern& pattern, Range positions) {
  return pattern.starts[positions.end - pattern.corner] -
         pattern.starts[positions.begin - pattern.corner] + 2 * positions.size();
}

}  // namespace

// A list holds only earlier factors, so one that reaches into the last run begins another.
std::vector<Range> GramPattern::middle_factors() const {
  std::vector<Range> runs;
  for (Index at = corner; at < diagonal_from; ++at) {
    const Range list = entries(at);
    if (runs.empty() || (list.size() > 0 && positions[list.end - 1] >= runs.back().begin))
      runs.push_back({at, at});
    ++runs.back().end;
  }
  return runs;
}

SparseGram::SparseGram(std::shared_ptr<const GramPattern> of_entries, Matrix upper)
    : pattern(std::move(of_entries)),
      corner(std::move(upper)),
      diagonal(pattern->size()),
      values(pattern->positions.size()) {
  for (Index at = 0; at < pattern->corner; ++at) diagonal[at] = std::exchange(corner(at, at), 0);
}

// Each chunk sums a vector over the earlier positions, and must be worth that.
Partition SparseGram::chunks_of(Range positions) const {
  // Conjugate gradients call this back to back, while the workers spin, so tasks may be short.
  Partition chunks = partition_by_cost(work_of(*pattern, positions), 8);
  chunks.chunk_size = std::max(chunks.chunk_size, 4 * pattern->diagonal_from);
  return chunks;
}

Range SparseGram::lists_of(Range positions, Range chunk) const {
  const auto ends = std::views::iota(positions.begin, positions.end + 1);
  const auto position_at = [&](Index work) {
    return *std::ranges::partition_point(
        ends, [&](Index end) { return work_of(*pattern, {positions.begin, end}) < work; });
  };
  return {position_at(chunk.begin), position_at(chunk.end)};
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

Matrix SparseGram::gram_of_lists(Range positions, Index size, const double* weights) const {
  const SparseDesign lists(positions.size(), size,
                           {&pattern->starts[positions.begin - pattern->corner],
                            pattern->positions.data(), values.data()},
                           0);
  return packed_gram(
      {{lists, {}, std::nullopt, false}, Scaling(size + 1), {{0, lists.rows()}}, weights});
}

void SparseGram::scale(double factor) {
  scale_by(factor, corner.values());
  scale_by(factor, diagonal);
  for_each_chunk(partition_by_cost(std::ssize(values), 4), [&](Range chunk) {
    scale_by(factor, std::span(values).subspan(chunk.begin, chunk.size()));
  });
}

void SparseGram::add(const SparseGram& other) {
  const GramPattern& ours = *pattern;
  const GramPattern& theirs = *other.pattern;
  if (ours.columns != theirs.columns || ours.corner != theirs.corner)
    throw std::invalid_argument("the parts differ in their factors");
  axpy(1, other.corner.values(), corner.values());
  axpy(1, other.diagonal, diagonal);
  GramPattern both{ours.columns, ours.corner, ours.diagonal_from, {0}, {}};
  Buffer<double> sums;
  for (Index at = ours.corner; at < ours.size(); ++at) {
    Range a = ours.entries(at);
    Range b = theirs.entries(at);
    while (a.size() + b.size() > 0) {
      const std::int32_t next_a = a.size() > 0 ? ours.positions[a.begin] : INT32_MAX;
      const std::int32_t next_b = b.size() > 0 ? theirs.positions[b.begin] : INT32_MAX;
      double sum = 0;
      if (next_a <= next_b) sum += values[a.begin++];
      if (next_b <= next_a) sum += other.values[b.begin++];
      both.positions.push_back(std::min(next_a, next_b));
      sums.push_back(sum);
    }
    both.starts.push_back(std::ssize(sums));
  }
  pattern = std::make_shared<GramPattern>(std::move(both));
  values = std::move(sums);
}

}  // namespace fastfit
