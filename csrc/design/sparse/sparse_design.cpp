#include "design/sparse/sparse_design.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "design/passes/gram.hpp"
#include "design/sparse/one_hot.hpp"

namespace fastfit {
namespace {

// These loops wait on scattered loads, which vector gathers do not make any quicker.
template <class Visit>
void with_shift(Shift shift, const Visit& visit) {
  if (!shift.of_sparse_columns) {
    visit([](double value, Index /*col*/) { return value; });
  } else {
    visit([shift](double value, Index col) { return value - shift.values[col]; });
  }
}

}  // namespace

// A direct method then takes about a second on a core, or holds 8 MB of dense rows.
CellLimits SparseDesign::cell_limits() const {
  return {.gram_columns = 2048,
          .row_product_work = 2e9,
          .qr_work = 1e10,
          .whole_copy = 1e6,
          .row_subsets = 0};
}

std::vector<char> SparseDesign::shiftable_columns(const Weights& weights) const {
  const Index first = first_weighted_row(weights);
  std::vector<std::int32_t> full(row(first).cols.begin(), row(first).cols.end());
  std::vector<std::int32_t> common;
  for (Index i = first + 1; i < rows() && !full.empty(); ++i) {
    if (weights && (*weights)[i] == 0) continue;
    common.clear();
    std::ranges::set_intersection(full, row(i).cols, std::back_inserter(common));
    full.swap(common);
  }
  std::vector<char> shiftable(cols());
  for (const Index j : full) shiftable[j] = 1;
  return shiftable;
}

Shift SparseDesign::shift_argument(const Vector& shift) const {
  const bool any =
      std::any_of(shift.begin(), shift.begin() + cols(), [](double s) { return s != 0; });
  return {shift.data(), any};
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

void SparseDesign::multiply(Range rows, Shift shift, VectorSet<const double> w, VectorSet<double> z,
                            Ahead /*ahead*/) const {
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

void SparseDesign::project(Range rows, Shift shift, VectorSet<const double> d, VectorSet<double> g,
                           Ahead /*ahead*/) const {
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

Gather SparseDesign::column_gather(Shift shift, Index width) const {
  const auto [starts, indices, values] = transposed().arrays();
  const double* shifts = shift.of_sparse_columns ? shift.values : nullptr;
  return {{starts, indices, values, cols(), nullptr, shifts}, width};
}

Gathers SparseDesign::gathers(Shift shift, Index width) const {
  const double* shifts = shift.of_sparse_columns ? shift.values : nullptr;
  return {{{starts_, indices_, values_, rows(), shifts}, width}, column_gather(shift, width)};
}

// Scattering needs no copy of X, but each chunk sums a vector of its own. So it serves one vector,
// unless the rows hold too few values for as many chunks as the work would fill.
void SparseDesign::project_all(Shift shift, VectorSet<const double> d, VectorSet<double> g) const {
  const Index wanted = std::min<Index>(partition_by_cost(rows(), row_cost()).count() / 2, 64);
  if (d.count == 1 && row_chunks().count() >= wanted) return project_by_rows(shift, d, g);
  const Index width = interleaved_width(std::min(d.count, kStrip));
  const Gather columns = column_gather(shift, width);
  Buffer<double> table(width > 1 ? rows() * width : 0);
  for_each_block({0, d.count}, width, [&](Range vectors) {
    const auto interleave = [&](Range chunk) {
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        for (Index k = 0; k < width; ++k)
          table[i * width + k] =
              k < vectors.size() ? d.data[(vectors.begin + k) * d.stride + i] : 0;
      }
    };
    if (width > 1) for_each_chunk(partition_by_cost(rows(), 4 * width), interleave);
    columns.sum({.scratch_tables = 1}, [&](const Gather::Block& block) {
      columns.multiply(block.lines, width > 1 ? table.data() : d.data, block.scratch);
      for (Index k = 0; k < vectors.size(); ++k) {
        double* sums = g.data + (vectors.begin + k) * g.stride + block.lines.begin;
        for (Index j = 0; j < block.lines.size(); ++j) sums[j] += block.scratch[j * width + k];
      }
    });
  });
}

Matrix SparseDesign::gram(const GramPass& pass) const {
  // Scattered products cost about 25 times as much as tiled ones.
  if (5 * row_cost() >= cols()) return packed_gram(pass);
  const Dataset& data = pass.data;
  const Index block_cost = row_cost() * row_cost() * kPanelRows;
  const auto add_blocks = [&](Range blocks, Matrix& sums) {
    std::vector<Index> places;
    Vector values;
    const auto add_row = [&](Index i, double root) {
      const auto append = [&](Index j, double value) {
        places.push_back(j);
        values.push_back((value - pass.scaling.shift[j]) * root * pass.scaling.scale[j]);
      };
      places.clear();
      values.clear();
      for (Index e = starts_[i]; e < starts_[i + 1]; ++e) append(indices_[e], values_[e]);
      append(data.ones(), 1.0);
      for (Index k = 0; k < data.target_count(); ++k) append(data.target(k), data.targets[k][i]);
      for (Index b = 0; b < std::ssize(places); ++b) {
        double* column = &sums(0, places[b]);
        for (Index a = 0; a <= b; ++a) column[places[a]] += values[a] * values[b];
      }
    };
    for (Index k = blocks.begin; k < blocks.end; ++k) {
      pass.for_each_run(k, [&](Range run, const double* roots) {
        for (Index i = run.begin; i < run.end; ++i) add_row(i, roots ? roots[i - run.begin] : 1);
      });
    }
  };
  return pass.sum_chunks(block_cost, 2 * pass.stride * pass.stride / block_cost, add_blocks);
}

std::unique_ptr<Design> SparseDesign::with_factors() const {
  return factors_of_sparse(*this);
}

WeightedColumns SparseDesign::weighted_columns(Transform transform) const {
  const auto [starts, rows, stored] = transposed().arrays();
  Vector values(starts[cols()]);
  for (Index j = 0; j < cols(); ++j) {
    for (Index e = starts[j]; e < starts[j + 1]; ++e) {
      values[e] =
          (stored[e] - transform.shift[j]) * transform.row_scale[rows[e]] * transform.scale[j];
    }
  }
  return {{starts, starts + cols() + 1}, std::move(values), 0, rows};
}

std::unique_ptr<SparseDesign> SparseDesign::owning(Compressed arrays, Index cols, double epsilon) {
  auto result =
      std::make_unique<SparseDesign>(std::ssize(arrays.starts) - 1, cols, arrays.view(), epsilon);
  result->owned_ = std::move(arrays);
  return result;
}

std::unique_ptr<SparseDesign> SparseDesign::transposed_copy() const {
  return owning(transpose_compressed(arrays(), rows(), cols()), rows(), epsilon_);
}

const SparseDesign& SparseDesign::transposed() const {
  const std::scoped_lock lock(transposing_);
  if (!transposed_) transposed_ = transposed_copy();
  return *transposed_;
}

std::unique_ptr<Design> SparseDesign::select(std::span<const Index> columns) const {
  auto chosen = transposed().copy_rows(std::vector<std::int32_t>(columns.begin(), columns.end()));
  auto part = chosen->transposed_copy();
  part->transposed_ = std::move(chosen);
  return part;
}

std::unique_ptr<SparseDesign> SparseDesign::copy_rows(RowList rows) const {
  Compressed copy{Buffer<std::int64_t>(rows.size() + 1, 0), {}, {}};
  for (Index i = 0; i < std::ssize(rows); ++i)
    copy.starts[i + 1] = copy.starts[i] + std::ssize(row(rows[i]).cols);
  copy.indices.resize(copy.starts.back());
  copy.values.resize(copy.starts.back());
  for_each_chunk(partition_by_cost(std::ssize(rows), 8 + row_cost()), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      const auto [stored, values] = row(rows[i]);
      std::ranges::copy(stored, copy.indices.data() + copy.starts[i]);
      std::copy_n(values, stored.size(), copy.values.data() + copy.starts[i]);
    }
  });
  return owning(std::move(copy), cols(), epsilon_);
}

}  // namespace fastfit
