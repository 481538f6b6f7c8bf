#include "design/sparse/one_hot.hpp"

#include <algorithm>
#include <functional>
#include <vector>

#include "design/stacked/stacked_design.hpp"

namespace fastfit {
namespace {

// Cuts the columns into the fewest runs in which none of these rows has two entries. Returns where
// each begins, and then the end.
std::vector<std::int32_t> find_runs(const SparseDesign& x, Index rows) {
  using Columns = std::vector<std::int32_t>;
  Partition chunks = partition_by_cost(rows, x.row_cost());
  chunks.chunk_size = std::max(chunks.chunk_size, 4 * x.cols() / x.row_cost());
  const auto find_previous = [&](Range chunk) {
    Columns previous(x.cols(), -1);  // The last column before each that shares a row with it.
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      std::int32_t before = -1;
      for (const std::int32_t j : x.row(i).cols) {
        previous[j] = std::max(previous[j], before);
        before = j;
      }
    }
    return previous;
  };
  const Columns previous =
      reduce_chunks(chunks, find_previous, [](Columns& all, const Columns& part) {
        for (Index j = 0; j < std::ssize(all); ++j) all[j] = std::max(all[j], part[j]);
      });
  Columns starts{0};
  for (std::int32_t j = 0; j < x.cols(); ++j) {
    if (previous[j] >= starts.back()) starts.push_back(j);
  }
  starts.push_back(static_cast<std::int32_t>(x.cols()));
  return starts;
}

// Whether each run holds only ones.
std::vector<char> find_indicators(const SparseDesign& x, const std::vector<std::int32_t>& run_of,
                                  Index runs) {
  const CompressedView stored = x.arrays();
  const auto check = [&](Range entries) {
    std::vector<char> only_ones(runs, 1);
    for (Index e = entries.begin; e < entries.end; ++e) {
      if (stored.values[e] != 1) only_ones[run_of[stored.indices[e]]] = 0;
    }
    return only_ones;
  };
  return reduce_chunks(partition_by_cost(stored.starts[x.rows()], 1), check,
                       [](std::vector<char>& all, const std::vector<char>& part) {
                         std::ranges::transform(all, part, all.begin(), std::logical_and());
                       });
}

}  // namespace

std::unique_ptr<Design> factors_of_sparse(const SparseDesign& x) {
  const Index entries = x.arrays().starts[x.rows()];
  const Index most_runs = std::min(2 * entries / x.rows(), x.cols() / 2);
  if (x.rows() * x.cols() < 100'000 || std::max(x.rows(), x.cols()) > kMostStacked) return nullptr;
  // More rows only add cuts, so a few rule out text and most other sparse data.
  if (std::ssize(find_runs(x, std::min<Index>(x.rows(), 256))) - 1 > most_runs) return nullptr;
  const std::vector<std::int32_t> starts = find_runs(x, x.rows());
  const Index runs = std::ssize(starts) - 1;
  if (runs > most_runs) return nullptr;

  std::vector<std::int32_t> run_of(x.cols());
  for (std::int32_t r = 0; r < runs; ++r)
    std::fill(run_of.begin() + starts[r], run_of.begin() + starts[r + 1], r);
  const std::vector<char> only_ones = find_indicators(x, run_of, runs);
  Stack stack{.rows = x.rows(), .least_epsilon = x.epsilon(0)};
  std::vector<std::int32_t*> codes(runs);
  std::vector<double*> values(runs);
  for (Index r = 0; r < runs; ++r) {
    const Index levels = starts[r + 1] - starts[r];
    if (levels == 1 || !only_ones[r]) values[r] = stack.owned_values.emplace_back(x.rows()).data();
    if (levels == 1) {
      stack.add(Column::over(values[r], x.rows()));
    } else {
      codes[r] = stack.owned_codes.emplace_back(x.rows()).data();
      stack.add(codes[r], values[r], levels);
    }
  }
  for_each_chunk(partition_by_cost(x.rows(), 2 * runs), [&](Range chunk) {
    for (Index r = 0; r < runs; ++r) {
      if (codes[r]) std::fill_n(codes[r] + chunk.begin, chunk.size(), -1);
      if (values[r]) std::fill_n(values[r] + chunk.begin, chunk.size(), 0.0);
    }
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      const auto [cols, stored] = x.row(i);
      for (Index e = 0; e < std::ssize(cols); ++e) {
        const Index r = run_of[cols[e]];
        if (codes[r]) codes[r][i] = cols[e] - starts[r];
        if (values[r]) values[r][i] = stored[e];
      }
    }
  });
  return std::make_unique<StackedDesign>(std::move(stack));
}

}  // namespace fastfit
