#include "solvers/additive/pair_gains.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"

namespace fastfit::additive {
namespace {

constexpr Index kMostBins = 256;  // Levels come commonest first, and the rest share the last.

struct Cell {
  double sum = 0;
  double variance = 0;

  void add(const Cell& other) {
    sum += other.sum;
    variance += other.variance;
  }
};

struct Bins {
  Buffer<std::uint8_t> of_row;
  Index count = 0;
  bool are_ordered = false;
};

Bins bins_of(const Axis& axis, Index rows) {
  // The finest grid of two curves is to have several rows a cell.
  const Index most = !axis.is_curve() ? kMostBins : rows < 8000 ? 16 : 32;
  Bins bins{Buffer<std::uint8_t>(rows), std::min(axis.size(), most), axis.is_curve()};
  const AxisRows own = axis.from(0);
  const float scale = static_cast<float>(bins.count) / static_cast<float>(axis.size());
  for (Index i = 0; i < rows; ++i) {
    const Index bin = own.positions ? static_cast<Index>((own.positions[i] + 0.5F) * scale)
                                    : std::max(own.codes[i], 0);
    bins.of_row[i] = std::min(bin, bins.count - 1);
  }
  return bins;
}

// Σ sum² is about a multiple of a χ² with the cells' effective number as its degrees of freedom.
double gain_of(std::span<const Cell> cells) {
  double squares = 0;
  double variances = 0;
  double squared_variances = 0;
  for (const Cell& cell : cells) {
    squares += square(cell.sum);
    variances += cell.variance;
    squared_variances += square(cell.variance);
  }
  if (!(squares > variances && squared_variances > 0)) return 0;
  const double ratio = squares / variances;
  return square(variances) / squared_variances * (ratio - 1 - std::log(ratio)) / 2;
}

double best_gain(const Bins& a, const Bins& b, const std::vector<Cell>& by_row) {
  const Index rows = std::ssize(a.of_row);
  const Index outputs = std::ssize(by_row) / rows;
  Index height = a.count;
  Index width = b.count;
  std::vector<Cell> cells(outputs * height * width);
  for (Index k = 0; k < outputs; ++k) {
    Cell* own = &cells[k * height * width];
    const Cell* terms = &by_row[k * rows];
    for (Index i = 0; i < rows; ++i) own[a.of_row[i] * width + b.of_row[i]].add(terms[i]);
  }
  double best = gain_of(cells);
  while (true) {
    const Index down = a.are_ordered && height > 2 ? 2 : 1;
    const Index across = b.are_ordered && width > 2 ? 2 : 1;
    if (down * across == 1) return best;
    const Index new_height = ceil_div(height, down);
    const Index new_width = ceil_div(width, across);
    std::vector<Cell> merged(outputs * new_height * new_width);
    for (Index line = 0; line < outputs * height; ++line) {
      Cell* own = &merged[(line / height * new_height + line % height / down) * new_width];
      for (Index j = 0; j < width; ++j) own[j >> (across - 1)].add(cells[line * width + j]);
    }
    cells = std::move(merged);
    height = new_height;
    width = new_width;
    best = std::max(best, gain_of(cells));
  }
}

}  // namespace

Matrix pair_gains(std::span<const std::shared_ptr<const Axis>> axes, const Matrix& gradients,
                  const Weights& weights, bool are_counts) {
  const Index rows = gradients.rows();
  const Index count = std::ssize(axes);
  std::vector<Cell> by_row(rows * gradients.cols());
  for (Index i = 0; i < rows; ++i) {
    const double weight = weights ? (*weights)[i] : 1;
    for (Index k = 0; k < gradients.cols(); ++k) {
      const double sum = weight * gradients(i, k);
      by_row[k * rows + i] = {sum, sum * (are_counts ? gradients(i, k) : sum)};
    }
  }
  std::vector<Bins> bins(count);
  parallel_for(count, [&](Index j) { bins[j] = bins_of(*axes[j], rows); });
  Matrix gains(count, count);
  for_each_chunk(partition_by_cost(count * count, 2 * std::ssize(by_row)), [&](Range chunk) {
    for (Index pair = chunk.begin; pair < chunk.end; ++pair) {
      const Index i = pair % count;
      const Index j = pair / count;
      if (i < j) gains(i, j) = best_gain(bins[i], bins[j], by_row);
    }
    check_interrupt();
  });
  return gains;
}

}  // namespace fastfit::additive
