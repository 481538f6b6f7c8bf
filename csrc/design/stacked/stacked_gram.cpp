#include "design/stacked/stacked_gram.hpp"

#include <algorithm>
#include <vector>

namespace fastfit {
namespace {

constexpr double kOne = 1;

// The numbers of X, the ones and the targets.
std::vector<NumberColumn> full_columns(const Stack& parts, const Dataset& data) {
  std::vector<NumberColumn> full = parts.numbers;
  full.push_back({Column::repeating(&kOne, parts.rows), data.ones()});
  for (Index k = 0; k < data.target_count(); ++k) full.push_back({data.targets[k], data.target(k)});
  return full;
}

// A factor, or one of the two that a curve is summed as: its fractions, in its own columns, or its
// segments' indicators, in columns past the table's.
struct Summed {
  Factor factor;    // Of a curve, only the columns.
  bool is_counted;  // Whether it is summed as ones, and scaled afterwards.
  const Curve* curve = nullptr;
};

// In the order of their columns.
std::vector<Summed> factors_to_sum(const Stack& parts, const GramPass& pass) {
  std::vector<Summed> all;
  all.reserve(parts.factor_count());
  for (const Factor& factor : parts.factors)
    all.push_back({factor, factor.is_counted(pass.scaling.shift)});
  Index end = pass.width;
  for (const Curve& curve : parts.curves) {
    all.push_back({{nullptr, nullptr, curve.first, curve.segments}, false, &curve});
    all.push_back({{nullptr, nullptr, end, curve.segments}, true, &curve});
    end += curve.segments;
  }
  std::ranges::sort(all, {}, [](const Summed& own) { return own.factor.first; });
  return all;
}

class StackedGram {
 public:
  StackedGram(const Stack& parts, const GramPass& pass)
      : factors_(factors_to_sum(parts, pass)),
        curves_(parts.curves),
        pass_(pass),
        full_(full_columns(parts, pass.data)),
        full_design_(design_of({.rows = parts.rows, .cols = std::ssize(full_), .numbers = full_})),
        full_scaling_(std::ssize(full_)),
        ones_(std::ssize(parts.numbers)) {
    for (Index c = 0; c < std::ssize(full_); ++c) {
      full_scaling_.shift[c] = pass.scaling.shift[full_[c].position];
      full_scaling_.scale[c] = pass.scaling.scale[full_[c].position];
    }
  }

  void add(Range blocks, Matrix& gram) const {
    const Index width = std::ssize(full_);
    Matrix of_full(padded(width), padded(width));
    Matrix by_level(padded(width), gram.cols());
    Panel panel(kPanelRows, width);
    Matrix values(kPanelRows, std::ssize(factors_));
    std::vector<std::int32_t> codes(kPanelRows * curves_.size());
    std::vector<LevelBlock> levels(factors_.size());
    std::vector<LevelBlock> earlier;
    std::vector<LevelBlock> fractions(curves_.size());
    Vector of_curves(4 * count_cells());
    const auto add_run = [&](Range rows, const double* roots) {
      const Strips strips = panel.view(rows.size(), {0, width});
      full_design_->pack(rows, {0, width},
                         {full_scaling_.shift.data(), full_scaling_.scale.data(), roots}, strips);
      kernels().gram(strips, 0, width, 0, of_full.data(), of_full.rows(), {});
      double weights[kPanelRows];
      for (Index i = 0; roots && i < rows.size(); ++i) weights[i] = square(roots[i]);
      for (Index f = 0; f < std::ssize(factors_); ++f) {
        const Curve* curve = factors_[f].curve;
        levels[f] = block_of(factors_[f], rows, codes.data(), &values(0, f));
        kernels().sum_by_level(levels[f], strips, roots, &by_level(0, levels[f].first),
                               by_level.rows());
        earlier.clear();
        // The diagonal of a counted factor is its sums of the ones.
        for (Index g = 0; g < (factors_[f].is_counted ? f : f + 1); ++g) {
          const Curve* other = factors_[g].curve;
          if (!curve || !other || other == curve) earlier.push_back(levels[g]);
        }
        kernels().cross_levels(earlier.data(), std::ssize(earlier), levels[f],
                               roots ? weights : nullptr, gram.data(), gram.rows());
        if (curve && !factors_[f].is_counted) fractions[curve - curves_.data()] = levels[f];
      }
      kernels().cross_curves(fractions.data(), std::ssize(fractions), roots ? weights : nullptr,
                             of_curves.data());
    };
    for (Index k = blocks.begin; k < blocks.end; ++k) pass_.for_each_run(k, add_run);
    store(of_full, by_level, gram);
    store_curves(of_curves.data(), gram);
  }

  void scale_counts(Matrix& gram) const {
    Vector scale(gram.cols(), 1.0);
    for (const auto& [factor, is_counted, curve] : factors_) {
      if (is_counted && !curve)
        std::copy_n(&pass_.scaling.scale[factor.first], factor.levels, &scale[factor.first]);
    }
    for (Index j = 0; j < gram.cols(); ++j) {
      for (Index i = 0; i <= j; ++i) gram(i, j) = gram(i, j) * scale[i] * scale[j];
    }
  }

  // Moves the sums of the segments' indicators into the curves' own columns, and then rows.
  Matrix without_indicators(Matrix gram) const {
    const auto fold = [&](Matrix& sums) {
      for_each_chunk(partition_by_cost(sums.cols(), 4 * sums.rows()), [&](Range chunk) {
        for (const auto& [factor, is_counted, curve] : factors_) {
          for (Index j = chunk.begin; is_counted && curve && j < chunk.end; ++j) {
            curve->add_other_segments(&sums(factor.first, j), pass_.scaling.shift.data(),
                                      pass_.scaling.scale.data(), &sums(curve->first, j));
          }
        }
      });
    };
    mirror_upper(gram);
    fold(gram);
    Matrix half(gram.rows(), pass_.width);
    for (Index j = 0; j < half.cols(); ++j) {
      for (Index i = 0; i < half.rows(); ++i) half(i, j) = gram(j, i);
    }
    fold(half);
    Matrix own(pass_.stride, pass_.stride);
    for (Index j = 0; j < pass_.width; ++j) std::copy_n(&half(0, j), j + 1, &own(0, j));
    return own;
  }

 private:
  // A curve's fractions come before its indicators, and leave their codes for those.
  LevelBlock block_of(const Summed& summed, Range rows, std::int32_t* codes, double* values) const {
    const auto& [factor, is_counted, curve] = summed;
    const double* shift = pass_.scaling.shift.data();
    const double* scale = pass_.scaling.scale.data();
    if (!curve)
      return is_counted ? factor.block(rows) : factor.transformed(rows, shift, scale, values);
    codes += (curve - curves_.data()) * kPanelRows;
    if (!is_counted) curve->split(rows, shift, scale, codes, values);
    return {codes, is_counted ? nullptr : values, factor.first, factor.levels, rows.size()};
  }

  Index count_cells() const {
    Index cells = 0;
    Index earlier = 0;
    for (const Curve& curve : curves_) {
      cells += earlier * curve.segments;
      earlier += curve.segments;
    }
    return cells;
  }

  // From cross_curves()'s tables.
  void store_curves(const double* cell, Matrix& gram) const {
    Index outer_counts = pass_.width;
    for (const Curve& outer : curves_) {
      Index inner_counts = pass_.width;
      for (const Curve& inner : std::span(curves_.data(), &outer)) {
        for (Index j = 0; j < outer.segments; ++j) {
          for (Index i = 0; i < inner.segments; ++i) {
            gram(inner_counts + i, outer_counts + j) = *cell++;
            gram(outer.first + j, inner_counts + i) = *cell++;
            gram(inner.first + i, outer_counts + j) = *cell++;
            gram(inner.first + i, outer.first + j) = *cell++;
          }
        }
        inner_counts += inner.segments;
      }
      outer_counts += outer.segments;
    }
  }

  void store(const Matrix& of_full, const Matrix& by_level, Matrix& gram) const {
    for (Index c = 0; c < std::ssize(full_); ++c) {
      for (Index i = 0; i <= c; ++i) gram(full_[i].position, full_[c].position) = of_full(i, c);
    }
    for (const Summed& summed : factors_) {
      for (Index j = summed.factor.first; j < summed.factor.columns().end; ++j) {
        if (summed.is_counted) gram(j, j) = by_level(ones_, j);
        for (Index c = 0; c < std::ssize(full_); ++c)
          gram(std::min(j, full_[c].position), std::max(j, full_[c].position)) = by_level(c, j);
      }
    }
  }

  std::vector<Summed> factors_;
  const std::vector<Curve>& curves_;
  const GramPass& pass_;
  std::vector<NumberColumn> full_;
  std::unique_ptr<Design> full_design_;
  Scaling full_scaling_;
  Index ones_;  // Among the full columns.
};

}  // namespace

Matrix stacked_gram(const Stack& parts, const GramPass& pass) {
  const StackedGram sums(parts, pass);
  GramPass wider = pass;
  wider.stride = padded(pass.width + parts.segments());
  const auto block_cost = static_cast<Index>(2 * kPanelRows * pass.data.x.gram_time());
  // A chunk's work is to outweigh clearing and merging its matrix.
  Matrix gram = wider.sum_chunks(block_cost, 8 * wider.stride * wider.stride / block_cost,
                                 [&](Range blocks, Matrix& part) { sums.add(blocks, part); });
  sums.scale_counts(gram);
  if (parts.curves.empty()) return gram;
  return sums.without_indicators(std::move(gram));
}

}  // namespace fastfit
