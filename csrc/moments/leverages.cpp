#include "moments/leverages.hpp"

#include <algorithm>

#include "runtime/interrupt.hpp"

namespace fastfit {

Leverages::Leverages(const SchurSolver& solver, const Design& x, const Scaling& scaling)
    : solver_(solver),
      pattern_(solver.pattern_),
      x_(x),
      scaling_(scaling),
      positions_(pattern_.size()) {
  for (Index at = 0; at < pattern_.size(); ++at) positions_[pattern_.columns[at]] = at;
  std::vector<char> is_level(x.cols());
  for (const Factor& factor : x.factors()) std::fill_n(&is_level[factor.first], factor.levels, 1);
  for (Index j = 0; j < x.cols(); ++j) {
    if (!is_level[j]) number_columns_.push_back(j);
  }
  if (!number_columns_.empty()) numbers_ = x.view(number_columns_);
  number_scaling_ = Scaling(std::ssize(number_columns_));
  for (Index c = 0; c < std::ssize(number_columns_); ++c) {
    number_scaling_.shift[c] = scaling.shift[number_columns_[c]];
    number_scaling_.scale[c] = scaling.scale[number_columns_[c]];
  }
  invert_factor();
  solve_lists();
}

// From its diagonal down, a column of the inverse needs only that corner of the factor. Columns are
// solved in groups, so that the factor is read from memory once for each group.
void Leverages::invert_factor() {
  constexpr Index kGroup = 16;
  const Index size = pattern_.diagonal_from;
  const Matrix& r = solver_.factor_;
  inverse_ = Matrix(size, size);
  const auto solve_group = [&](Range group) {
    const auto above = [&](auto column, Index k) {
      return column.subspan(group.begin, k - group.begin);
    };
    for (Index j = group.begin; j < group.end; ++j) inverse_(j, j) = solver_.inverse_[j] > 0;
    for (Index k = group.begin; k < size; ++k) {
      for (Index j = group.begin; j < group.end; ++j) {
        inverse_(k, j) -= dot(above(r.column(k), k), above(inverse_.column(j), k));
        inverse_(k, j) /= r(k, k);
      }
    }
    for (Index k = size - 1; k >= group.begin; --k) {
      for (Index j = group.begin; j < group.end; ++j) {
        inverse_(k, j) /= r(k, k);
        axpy(-inverse_(k, j), above(r.column(k), k), above(inverse_.column(j), k));
      }
    }
    for (Index k = group.end; k < size; ++k) {
      for (Index j = group.begin; j < group.end; ++j) inverse_(j, k) = inverse_(k, j);
    }
  };
  for_each_block({0, size}, 32 * kGroup, [&](Range block) {
    parallel_for(ceil_div(block.size(), kGroup), [&](Index task) {
      const Index begin = block.begin + task * kGroup;
      solve_group({begin, std::min(begin + kGroup, block.end)});
    });
    check_interrupt();
  });
}

void Leverages::solve_lists() {
  const Range levels = solver_.eliminated();
  const Buffer<double>& values = solver_.gram_->values;
  solved_.resize(values.size());
  of_levels_.resize(pattern_.size());
  for_each_chunk(solver_.gram_->chunks_of(levels), [&](Range chunk) {
    const Range own = solver_.gram_->lists_of(levels, chunk);
    for (Index at = own.begin; at < own.end; ++at) {
      const Range list = pattern_.entries(at);
      const double inverse = solver_.inverse_[at];
      double total = 0;
      for (Index e = list.begin; e < list.end; ++e) {
        solved_[e] =
            inverse * solver_.gram_->list_product(at, inverse_.column(pattern_.positions[e]));
        total += solved_[e] * values[e];
      }
      of_levels_[at] = inverse * (1 + total);
    }
  });
}

double Leverages::of_row(std::span<Entry> entries) const {
  std::ranges::sort(entries, {}, &Entry::position);
  const Entry level = entries.back();
  const bool is_eliminated = level.position >= pattern_.diagonal_from;
  if (is_eliminated) entries = entries.first(entries.size() - 1);
  double total = 0;
  for (Index b = 0; b < std::ssize(entries); ++b) {
    const auto column = inverse_.column(entries[b].position);
    double product = column[entries[b].position] * entries[b].value;
    for (Index a = 0; a < b; ++a) product += 2 * column[entries[a].position] * entries[a].value;
    total += product * entries[b].value;
  }
  if (!is_eliminated) return total;
  const std::int32_t* all = pattern_.positions.data();
  const Range list = pattern_.entries(level.position);
  const std::int32_t* next = all + list.begin;
  for (const Entry& entry : entries) {
    if (*next != entry.position) next = std::lower_bound(next, all + list.end, entry.position);
    total -= 2 * level.value * entry.value * solved_[next++ - all];
  }
  return total + square(level.value) * of_levels_[level.position];
}

void Leverages::find(Range rows, double* out) const {
  const Index count = std::ssize(number_columns_);
  Panel panel(rows.size(), count);
  const Strips strips = panel.view(rows.size(), {0, count});
  if (numbers_) {
    numbers_->pack(rows, {0, count},
                   {number_scaling_.shift.data(), number_scaling_.scale.data(), nullptr}, strips);
  }
  std::vector<Entry> entries;
  for (Index i = rows.begin; i < rows.end; ++i) {
    entries.clear();
    for (Index c = 0; c < count; ++c)
      entries.push_back({positions_[number_columns_[c]], cell(strips, i - rows.begin, c)});
    entries.push_back({positions_.back(), 1});
    for (const Factor& factor : x_.factors()) {
      if (factor.codes[i] < 0) continue;
      const Index j = factor.first + factor.codes[i];
      entries.push_back({positions_[j], (factor.value(i) - scaling_.shift[j]) * scaling_.scale[j]});
    }
    out[i - rows.begin] = of_row(entries);
  }
}

}  // namespace fastfit
