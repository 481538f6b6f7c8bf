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

class StackedGram {
 public:
  StackedGram(const Stack& parts, const GramPass& pass)
      : factors_(parts.factors),
        pass_(pass),
        full_(full_columns(parts, pass.data)),
        full_design_(design_of({.rows = parts.rows, .cols = std::ssize(full_), .numbers = full_})),
        full_scaling_(std::ssize(full_)),
        ones_(std::ssize(parts.numbers)) {
    for (Index c = 0; c < std::ssize(full_); ++c) {
      full_scaling_.shift[c] = pass.scaling.shift[full_[c].position];
      full_scaling_.scale[c] = pass.scaling.scale[full_[c].position];
    }
    for (const Factor& factor : factors_)
      is_counted_.push_back(factor.is_counted(pass.scaling.shift));
  }

  void add(Range blocks, Matrix& gram) const {
    const Index width = std::ssize(full_);
    Matrix of_full(padded(width), padded(width));
    Matrix by_level(padded(width), pass_.data.features());
    Panel panel(kPanelRows, width);
    Matrix values(kPanelRows, std::ssize(factors_));
    std::vector<LevelBlock> levels(factors_.size());
    const auto add_run = [&](Range rows, const double* roots) {
      const Strips strips = panel.view(rows.size(), {0, width});
      full_design_->pack(rows, {0, width},
                         {full_scaling_.shift.data(), full_scaling_.scale.data(), roots}, strips);
      kernels().gram(strips, 0, width, 0, of_full.data(), of_full.rows(), {});
      double weights[kPanelRows];
      for (Index i = 0; roots && i < rows.size(); ++i) weights[i] = square(roots[i]);
      for (Index f = 0; f < std::ssize(factors_); ++f) {
        levels[f] = is_counted_[f]
                        ? factors_[f].block(rows)
                        : factors_[f].transformed(rows, pass_.scaling.shift.data(),
                                                  pass_.scaling.scale.data(), &values(0, f));
        kernels().sum_by_level(levels[f], strips, roots, &by_level(0, factors_[f].first),
                               by_level.rows());
        // The diagonal of a counted factor is its sums of the ones.
        kernels().cross_levels(levels.data(), is_counted_[f] ? f : f + 1, levels[f],
                               roots ? weights : nullptr, gram.data(), pass_.stride);
      }
    };
    for (Index k = blocks.begin; k < blocks.end; ++k) pass_.for_each_run(k, add_run);
    store(of_full, by_level, gram);
  }

  void scale_counts(Matrix& gram) const {
    Vector scale(pass_.width, 1.0);
    for (Index f = 0; f < std::ssize(factors_); ++f) {
      const Factor& factor = factors_[f];
      if (is_counted_[f])
        std::copy_n(&pass_.scaling.scale[factor.first], factor.levels, &scale[factor.first]);
    }
    for (Index j = 0; j < pass_.width; ++j) {
      for (Index i = 0; i <= j; ++i) gram(i, j) = gram(i, j) * scale[i] * scale[j];
    }
  }

 private:
  void store(const Matrix& of_full, const Matrix& by_level, Matrix& gram) const {
    for (Index c = 0; c < std::ssize(full_); ++c) {
      for (Index i = 0; i <= c; ++i) gram(full_[i].position, full_[c].position) = of_full(i, c);
    }
    for (Index f = 0; f < std::ssize(factors_); ++f) {
      for (Index j = factors_[f].first; j < factors_[f].columns().end; ++j) {
        if (is_counted_[f]) gram(j, j) = by_level(ones_, j);
        for (Index c = 0; c < std::ssize(full_); ++c)
          gram(std::min(j, full_[c].position), std::max(j, full_[c].position)) = by_level(c, j);
      }
    }
  }

  const std::vector<Factor>& factors_;
  const GramPass& pass_;
  std::vector<NumberColumn> full_;
  std::unique_ptr<Design> full_design_;
  Scaling full_scaling_;
  Index ones_;                    // Among the full columns.
  std::vector<bool> is_counted_;  // Whether a factor is summed as ones, and scaled afterwards.
};

}  // namespace

Matrix stacked_gram(const Stack& parts, const GramPass& pass) {
  const StackedGram sums(parts, pass);
  const auto block_cost = static_cast<Index>(2 * kPanelRows * pass.data.x.gram_time());
  // A chunk's work is to outweigh clearing and merging its matrix.
  Matrix gram = pass.sum_chunks(block_cost, 8 * pass.stride * pass.stride / block_cost,
                                [&](Range blocks, Matrix& part) { sums.add(blocks, part); });
  sums.scale_counts(gram);
  return gram;
}

}  // namespace fastfit
