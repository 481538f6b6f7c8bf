#include "design/stacked/stacked_design.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "design/dense/column_design.hpp"
#include "design/stacked/sparse_gram_pass.hpp"
#include "design/stacked/stacked_gram.hpp"

namespace fastfit {
namespace {

// Up to kStrip columns of numbers, as the dense kernels take them.
class NumberGroup {
 public:
  NumberGroup(std::span<const NumberColumn> numbers, Range rows)
      : numbers_(numbers), group_{{}, rows.size(), std::ssize(numbers)} {
    for (Index c = 0; c < kStrip; ++c) {
      group_.columns[c] =
          c < group_.cols ? numbers[c].column.read(rows, scratch_[c]) : group_.columns[0];
    }
  }

  struct Entries {
    double values[kStrip] = {};
  };

  const ColumnGroup& columns() const { return group_; }

  // From and to a vector over X's columns.
  Entries read(const double* by_column) const {
    Entries entries;
    for (Index c = 0; c < group_.cols; ++c) entries.values[c] = by_column[numbers_[c].position];
    return entries;
  }
  void write(const Entries& entries, double* by_column) const {
    for (Index c = 0; c < group_.cols; ++c) by_column[numbers_[c].position] = entries.values[c];
  }

 private:
  alignas(64) double scratch_[kStrip][kMaxBlockRows];
  std::span<const NumberColumn> numbers_;
  ColumnGroup group_;
};

template <class Visit>
void for_each_group(std::span<const NumberColumn> numbers, Range rows, const Visit& visit) {
  for_each_block({0, std::ssize(numbers)}, kStrip, [&](Range part) {
    visit(NumberGroup(numbers.subspan(part.begin, part.size()), rows));
  });
}

// Calls visit(blocks, count) on up to kStrip factors at a time, less their shifts.
template <class Visit>
void for_each_group(std::span<const Factor> factors, Range rows, Shift shift, const Visit& visit) {
  alignas(64) double scratch[kStrip][kMaxBlockRows];
  for_each_block({0, std::ssize(factors)}, kStrip, [&](Range part) {
    LevelBlock blocks[kStrip];
    for (Index f = 0; f < part.size(); ++f) {
      const Factor& factor = factors[part.begin + f];
      blocks[f] = shift.of_sparse_columns
                      ? factor.transformed(rows, shift.values, nullptr, scratch[f])
                      : factor.block(rows);
    }
    visit(blocks, part.size());
  });
}

// The next block of a pass that reads these rows' values only once.
template <class T>
[[gnu::always_inline]] inline void prefetch_after(const T* values, Index count) {
  for (Index i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(values + count + i);
}

void add_segments(const Curve& curve, std::span<const Index> columns, Stack& stack) {
  if (std::ssize(columns) == curve.segments)
    return stack.add_curve(curve.positions, curve.segments);
  double* own = stack.owned_values.emplace_back(stack.rows).data();
  for_each_chunk(partition_by_cost(stack.rows, std::ssize(columns)), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      own[i] = 0;
      for (const Index j : columns) own[i] += curve.value(i, j - curve.first);
    }
  });
  stack.add_curve(own, std::ssize(columns));
}

}  // namespace

StackedDesign::StackedDesign(Stack parts)
    : Design(parts.rows, parts.cols), parts_(std::move(parts)) {
  if (std::max(rows(), cols()) > kMostStacked)
    throw std::invalid_argument("a table with categories must have under 2**31 rows and features");
}

StackedDesign::~StackedDesign() = default;

// A gather or a scatter takes about half a nanosecond while its table is in cache.
double StackedDesign::product_time(Index outputs) const {
  return (0.45 + 0.15 * outputs) * std::ssize(parts_.numbers) +
         1.0 * outputs * parts_.factor_count();
}

double StackedDesign::gram_time() const {
  const auto count = static_cast<double>(parts_.factor_count());
  const auto width = static_cast<double>(padded(std::ssize(parts_.numbers) + 1));
  return 0.3 * count * count + count * width / 8 + 0.5 * width + width * width / 45 + 3;
}

// As for sparse X.
CellLimits StackedDesign::cell_limits() const {
  const auto full = static_cast<double>(std::ssize(parts_.numbers) + parts_.segments());
  return {.gram_columns = 2048 + full,
          .row_product_work = 2e9,
          .qr_work = 1e10 + 4 * rows() * square(full),
          .whole_copy = 1e6,
          .row_subsets = 0};
}

std::vector<char> StackedDesign::shiftable_columns(const Weights& weights) const {
  std::vector<char> shiftable(cols());
  for (const NumberColumn& number : parts_.numbers) shiftable[number.position] = 1;
  for (const Curve& curve : parts_.curves) std::fill_n(&shiftable[curve.first], curve.segments, 1);
  for (const Factor& factor : factors()) {
    if (const Index level = factor.level_of_all(rows(), weights); level >= 0)
      shiftable[factor.first + level] = 1;
  }
  return shiftable;
}

Shift StackedDesign::shift_argument(const Vector& shift) const {
  const auto is_shifted = [&](const Factor& factor) { return factor.is_shifted(shift); };
  return {shift.data(), std::ranges::any_of(factors(), is_shifted)};
}

double StackedDesign::epsilon(Index col) const {
  for (const Curve& curve : parts_.curves) {  // A fraction lacks the bits that its code takes.
    if (col >= curve.first && col < curve.columns().end)
      return std::max(parts_.least_epsilon, curve.segments * type_epsilon(Type::f64));
  }
  const auto number = std::ranges::lower_bound(parts_.numbers, col, {}, &NumberColumn::position);
  const bool is_number = number != parts_.numbers.end() && number->position == col;
  return std::max(parts_.least_epsilon,
                  type_epsilon(is_number ? number->column.values.type : Type::f64));
}

void StackedDesign::pack(Range rows, Range cols, Transform transform, Strips out) const {
  for (Index strip = 0; strip < ceil_div(cols.size(), kStrip); ++strip)
    std::fill_n(out.data + strip * out.strip_stride, rows.size() * kStrip, 0.0);
  const auto put = [&](Index i, Index j, double value) {
    const double row_scale = transform.row_scale ? transform.row_scale[i] : 1;
    cell(out, i, j) = (value - transform.shift[j]) * row_scale * transform.scale[j];
  };
  double scratch[kMaxBlockRows];
  for (const auto& [column, position] : parts_.numbers) {
    if (position < cols.begin || position >= cols.end) continue;
    const double* values = column.read(rows, scratch);
    for (Index i = 0; i < rows.size(); ++i) put(i, position - cols.begin, values[i]);
  }
  for (const Curve& curve : parts_.curves) {
    const Index end = std::min(curve.columns().end, cols.end);
    for (Index j = std::max(curve.first, cols.begin); j < end; ++j) {
      for (Index i = 0; i < rows.size(); ++i)
        put(i, j - cols.begin, curve.value(rows.begin + i, j - curve.first));
    }
  }
  for (const Factor& factor : factors()) {
    if (factor.columns().end <= cols.begin || factor.first >= cols.end) continue;
    for (Index i = rows.begin; i < rows.end; ++i) {
      const Index j = factor.first + factor.codes[i] - cols.begin;
      if (factor.codes[i] >= 0 && j >= 0 && j < cols.size())
        put(i - rows.begin, j, factor.value(i));
    }
  }
}

void StackedDesign::summarize(Range rows, Transform transform, ColumnTotals totals) const {
  for_each_group(parts_.numbers, rows, [&](const NumberGroup& group) {
    auto sums = group.read(totals.sums);
    auto squares = group.read(totals.squares);
    auto largest = group.read(totals.largest);
    kernels().summarize_columns(group.columns(),
                                {group.read(transform.shift).values,
                                 group.read(transform.scale).values, transform.row_scale},
                                {sums.values, squares.values, largest.values});
    group.write(sums, totals.sums);
    group.write(squares, totals.squares);
    group.write(largest, totals.largest);
  });
  for (const Factor& factor : factors()) {
    prefetch_after(factor.codes + rows.begin, rows.size());
    kernels().summarize_levels(factor.block(rows), transform, totals);
  }
  for (const Curve& curve : parts_.curves) curve.summarize(rows, transform, totals);
}

void StackedDesign::multiply(Range rows, Shift shift, VectorSet<const double> w,
                             VectorSet<double> z, Ahead /*ahead*/) const {
  for_each_group(parts_.numbers, rows, [&](const NumberGroup& group) {
    const auto shifts = group.read(shift.values);
    for (Index k = 0; k < w.count; ++k) {
      const auto coef = group.read(w.data + k * w.stride);
      kernels().multiply_columns(group.columns(), shifts.values, {coef.values, 0, 1},
                                 {z.data + k * z.stride, 0, 1});
    }
  });
  for_each_group(factors(), rows, shift, [&](const LevelBlock* blocks, Index count) {
    for (Index k = 0; k < w.count; ++k) {
      for (Index f = 0; f < count; ++f)
        kernels().multiply_levels(blocks[f], w.data + k * w.stride, z.data + k * z.stride);
    }
  });
  for (const Curve& curve : parts_.curves) {
    for (Index k = 0; k < w.count; ++k)
      curve.multiply(rows, shift.values, w.data + k * w.stride, z.data + k * z.stride);
  }
}

void StackedDesign::project(Range rows, Shift shift, VectorSet<const double> d, VectorSet<double> g,
                            Ahead ahead) const {
  if (ahead ==
      Ahead::whole) {  // Otherwise multiply() has fetched the codes, and d is a block's own.
    for (const Factor& factor : factors()) prefetch_after(factor.codes + rows.begin, rows.size());
    prefetch_after(d.data, rows.size());
  }
  for_each_group(parts_.numbers, rows, [&](const NumberGroup& group) {
    const auto shifts = group.read(shift.values);
    for (Index k = 0; k < d.count; ++k) {
      auto sums = group.read(g.data + k * g.stride);
      kernels().project_columns(group.columns(), shifts.values, {d.data + k * d.stride, 0, 1},
                                {sums.values, 0, 1});
      group.write(sums, g.data + k * g.stride);
    }
  });
  for_each_group(factors(), rows, shift, [&](const LevelBlock* blocks, Index count) {
    for (Index k = 0; k < d.count; ++k)
      kernels().project_levels(blocks, count, d.data + k * d.stride, g.data + k * g.stride);
  });
  for (const Curve& curve : parts_.curves) {
    for (Index k = 0; k < d.count; ++k)
      curve.project(rows, shift.values, d.data + k * d.stride, g.data + k * g.stride);
  }
}

Matrix StackedDesign::gram(const GramPass& pass) const {
  return stacked_gram(parts_, pass);
}

SparseGram StackedDesign::sparse_gram(const Scaling& scaling, const Vector& weights) const {
  std::unique_lock lock(mutex_);
  if (!sparse_pass_) sparse_pass_ = std::make_unique<SparseGramPass>(parts_);
  lock.unlock();
  return sparse_pass_->sum(scaling, weights);
}

WeightedColumns StackedDesign::weighted_columns(Transform transform) const {
  if (!parts_.curves.empty()) return Design::weighted_columns(transform);
  std::unique_lock lock(mutex_);
  if (column_starts_.empty()) {
    std::vector<Index> starts(cols() + 1);
    for (const NumberColumn& number : parts_.numbers) starts[number.position + 1] = rows();
    std::vector<LevelRows> sorted(factors().size());
    parallel_for(std::ssize(sorted), [&](Index f) {
      sorted[f] = rows_by_level(factors()[f], rows());
      for (Index j = 0; j < factors()[f].levels; ++j)
        starts[factors()[f].first + j + 1] = sorted[f].starts[j + 1] - sorted[f].starts[j];
    });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    column_rows_.resize(starts.back());
    for (const NumberColumn& number : parts_.numbers) {
      std::int32_t* first = column_rows_.data() + starts[number.position];
      std::iota(first, first + rows(), 0);
    }
    for (Index f = 0; f < std::ssize(sorted); ++f) {
      std::copy(sorted[f].rows.begin() + sorted[f].starts[0], sorted[f].rows.end(),
                column_rows_.data() + starts[factors()[f].first]);
    }
    column_starts_ = std::move(starts);
  }
  lock.unlock();

  Vector values(column_starts_.back());
  const auto transform_column = [&](Index j, const auto& value_of) {
    for (Index e = column_starts_[j]; e < column_starts_[j + 1]; ++e) {
      const Index i = column_rows_[e];
      values[e] = (value_of(i) - transform.shift[j]) * transform.row_scale[i] * transform.scale[j];
    }
  };
  const Index numbers = std::ssize(parts_.numbers);
  parallel_for(row_cost(), [&](Index part) {
    if (part < numbers) {
      const auto& [column, position] = parts_.numbers[part];
      double* own = values.data() + column_starts_[position];
      kernels().to_doubles(column.values, rows(), own);
      return transform_column(position, [own](Index i) { return own[i]; });
    }
    const Factor& factor = factors()[part - numbers];
    for (Index j = factor.first; j < factor.columns().end; ++j)
      transform_column(j, [&](Index i) { return factor.value(i); });
  });
  return {column_starts_, std::move(values), 0, column_rows_.data()};
}

// A factor that loses levels gets codes of its own, and a curve that loses segments positions.
std::unique_ptr<Design> StackedDesign::select(std::span<const Index> columns) const {
  Stack chosen{.rows = rows(), .least_epsilon = parts_.least_epsilon};
  auto number = parts_.numbers.begin();
  auto factor = parts_.factors.begin();
  auto curve = parts_.curves.begin();
  for (auto next = columns.begin(); next != columns.end();) {
    while (number != parts_.numbers.end() && number->position < *next) ++number;
    if (number != parts_.numbers.end() && number->position == *next) {
      chosen.add(number->column);
      ++next;
      continue;
    }
    while (curve != parts_.curves.end() && curve->columns().end <= *next) ++curve;
    if (curve != parts_.curves.end() && curve->first <= *next) {
      const auto end = std::lower_bound(next, columns.end(), curve->columns().end);
      add_segments(*curve, {next, end}, chosen);
      next = end;
      continue;
    }
    while (factor->columns().end <= *next) ++factor;
    const auto end = std::lower_bound(next, columns.end(), factor->columns().end);
    const Index levels = end - next;
    const std::int32_t* codes = factor->codes;
    if (levels < factor->levels) {
      std::vector<std::int32_t> renumbered(factor->levels + 1, -1);
      for (std::int32_t level = 0; level < levels; ++level)
        renumbered[next[level] - factor->first + 1] = level;
      std::int32_t* own = chosen.owned_codes.emplace_back(rows()).data();
      for_each_chunk(partition_by_cost(rows(), 2), [&](Range chunk) {
        for (Index i = chunk.begin; i < chunk.end; ++i) own[i] = renumbered[codes[i] + 1];
      });
      codes = own;
    }
    chosen.add(codes, factor->values, levels);
    next = end;
  }
  return design_of(std::move(chosen));
}

std::unique_ptr<Design> StackedDesign::take(RowList rows) const {
  Stack copy{std::ssize(rows), cols(),        parts_.numbers,
             parts_.factors,   parts_.curves, parts_.least_epsilon};
  for (NumberColumn& number : copy.numbers)
    number.column = copy.owned_numbers.take(number.column, rows);
  const auto take_into = [&]<class T>(const T* values, std::vector<Buffer<T>>& owned) {
    take_bytes(values, sizeof(T), sizeof(T), rows, owned.emplace_back(rows.size()).data());
    return owned.back().data();
  };
  for (Factor& factor : copy.factors) {
    factor.codes = take_into(factor.codes, copy.owned_codes);
    if (factor.values) factor.values = take_into(factor.values, copy.owned_values);
  }
  for (Curve& curve : copy.curves) curve.positions = take_into(curve.positions, copy.owned_values);
  return std::make_unique<StackedDesign>(std::move(copy));
}

std::unique_ptr<Design> design_of(Stack parts) {
  if (parts.factor_count() > 0) return std::make_unique<StackedDesign>(std::move(parts));
  std::vector<Column> columns(parts.cols);
  std::ranges::transform(parts.numbers, columns.begin(), &NumberColumn::column);
  return std::make_unique<ColumnDesign>(std::move(columns));
}

}  // namespace fastfit
