#include "design/sparse_design.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// These loops wait on scattered loads, which vector gathers do not make any quicker.
template <class Visit>
void with_shift(const double* shift, const Visit& visit) {
  if (shift == nullptr) {
    visit([](double value, Index /*col*/) { return value; });
  } else {
    visit([shift](double value, Index col) { return value - shift[col]; });
  }
}

}  // namespace

const double* SparseDesign::shift_argument(const Vector& shift) const {
  const bool any =
      std::any_of(shift.begin(), shift.begin() + cols(), [](double s) { return s != 0; });
  return any ? shift.data() : nullptr;
}

void SparseDesign::pack(Range rows, Range cols, Transform transform, Strips out) const {
  for (Index strip = 0; strip < ceil_div(cols.size(), kStrip); ++strip) {
    std::fill_n(out.data + strip * out.strip_stride, rows.size() * kStrip, 0.0);
  }
  for (Index i = 0; i < rows.size(); ++i) {
    const auto [stored, values] = row(rows.begin + i);
    const double row_scale = transform.row_scale ? transform.row_scale[i] : 1;
    for (Index e = std::ranges::lower_bound(stored, cols.begin) - stored.begin();
         e < std::ssize(stored) && stored[e] < cols.end; ++e) {
      const Index j = stored[e] - cols.begin;
      cell(out, i, j) = (values[e] - transform.shift[j]) * row_scale * transform.scale[j];
    }
  }
}

void SparseDesign::summarize(Range rows, Transform transform, ColumnTotals totals) const {
  for (Index i = rows.begin; i < rows.end; ++i) {
    const double row_scale = transform.row_scale ? transform.row_scale[i - rows.begin] : 1;
    for (Index e = starts_[i]; e < starts_[i + 1]; ++e) {
      const Index j = indices_[e];
      const double value = (values_[e] - transform.shift[j]) * row_scale * transform.scale[j];
      totals.sums[j] += value * row_scale;
      totals.squares[j] += value * value;
      totals.largest[j] = std::max(totals.largest[j], std::abs(value));
    }
  }
}

void SparseDesign::multiply(Range rows, const double* shift, VectorSet<const double> w,
                            VectorSet<double> z, Ahead /*ahead*/) const {
  with_shift(shift, [&](auto shifted) {
    for (Index k = 0; k < w.count; ++k) {
      const double* coef = w.data + k * w.stride;
      const auto term = [&](Index e) {
        return shifted(values_[e], indices_[e]) * coef[indices_[e]];
      };
      for (Index i = rows.begin; i < rows.end; ++i) {
        double totals[4] = {};
        Index e = starts_[i];
        for (; e + 4 <= starts_[i + 1]; e += 4) {
          for (Index lane = 0; lane < 4; ++lane) totals[lane] += term(e + lane);
        }
        for (; e < starts_[i + 1]; ++e) totals[0] += term(e);
        z.data[k * z.stride + i - rows.begin] += (totals[0] + totals[1]) + (totals[2] + totals[3]);
      }
    }
  });
}

void SparseDesign::project(Range rows, const double* shift, VectorSet<const double> d,
                           VectorSet<double> g, Ahead /*ahead*/) const {
  with_shift(shift, [&](auto shifted) {
    for (Index k = 0; k < d.count; ++k) {
      double* sums = g.data + k * g.stride;
      for (Index i = rows.begin; i < rows.end; ++i) {
        const double factor = d.data[k * d.stride + i - rows.begin];
        const Index end = starts_[i + 1];
#pragma GCC unroll 4
        for (Index e = starts_[i]; e < end; ++e) {
          sums[indices_[e]] += factor * shifted(values_[e], indices_[e]);
        }
      }
    }
  });
}

std::unique_ptr<SparseDesign> SparseDesign::allocate(Buffer<std::int64_t> starts, Index cols,
                                                     double epsilon) {
  Buffer<std::int32_t> indices(starts.back());
  Buffer<double> values(starts.back());
  auto result = std::make_unique<SparseDesign>(
      std::ssize(starts) - 1, cols, Arrays{starts.data(), indices.data(), values.data()}, epsilon);
  result->own_starts_ = std::move(starts);
  result->own_indices_ = std::move(indices);
  result->own_values_ = std::move(values);
  return result;
}

std::unique_ptr<SparseDesign> SparseDesign::transposed_copy() const {
  Buffer<std::int64_t> next(cols() + 1, 0);
  for (Index e = 0; e < starts_[rows()]; ++e) ++next[indices_[e] + 1];
  std::partial_sum(next.begin(), next.end(), next.begin());
  auto result = allocate(next, rows(), epsilon_);
  for (Index i = 0; i < rows(); ++i) {
    for (Index e = starts_[i]; e < starts_[i + 1]; ++e) {
      const Index to = next[indices_[e]]++;
      result->own_indices_[to] = static_cast<std::int32_t>(i);
      result->own_values_[to] = values_[e];
    }
  }
  return result;
}

const SparseDesign& SparseDesign::transposed() const {
  const std::scoped_lock lock(transposing_);
  if (!transposed_) transposed_ = transposed_copy();
  return *transposed_;
}

std::unique_ptr<Design> SparseDesign::select(std::span<const Index> columns) const {
  const SparseDesign& all = transposed();
  Buffer<std::int64_t> starts(1, 0);
  for (const Index j : columns) starts.push_back(starts.back() + std::ssize(all.row(j).cols));
  auto chosen = allocate(std::move(starts), rows(), epsilon_);
  for (Index j = 0; j < std::ssize(columns); ++j) {
    const auto [stored, values] = all.row(columns[j]);
    std::ranges::copy(stored, chosen->own_indices_.data() + chosen->starts_[j]);
    std::copy_n(values, stored.size(), chosen->own_values_.data() + chosen->starts_[j]);
  }
  auto part = chosen->transposed_copy();
  part->transposed_ = std::move(chosen);
  return part;
}

template <class Integer>
bool check_compressed(std::span<const std::int64_t> starts, std::span<const Integer> indices,
                      Index cols) {
  if (starts.empty() || starts.front() != 0 || starts.back() > std::ssize(indices) ||
      !std::ranges::is_sorted(starts)) {
    throw std::invalid_argument(
        "X is a malformed sparse matrix: indptr must rise from 0 to at most the number of entries");
  }
  const Index rows = std::ssize(starts) - 1;
  const auto count_descents = [&](Range chunk) {
    Index descents = 0;
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      Index previous = -1;
      for (Index e = starts[i]; e < starts[i + 1]; ++e) {
        if (indices[e] < 0 || indices[e] >= cols) {
          throw std::invalid_argument("X is a malformed sparse matrix: indices[" +
                                      std::to_string(e) + "] is outside 0.." +
                                      std::to_string(cols - 1));
        }
        descents += indices[e] <= previous;
        previous = indices[e];
      }
    }
    return descents;
  };
  return reduce_chunks(partition_by_cost(rows, starts.back() / (rows + 1) + 1), count_descents,
                       [](Index& total, Index part) { total += part; }) == 0;
}

template bool check_compressed(std::span<const std::int64_t>, std::span<const std::int32_t>, Index);
template bool check_compressed(std::span<const std::int64_t>, std::span<const std::int64_t>, Index);

}  // namespace fastfit
