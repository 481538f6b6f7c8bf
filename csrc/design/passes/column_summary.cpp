#include "design/passes/column_summary.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <utility>

#include "design/passes/column_runs.hpp"
#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Of a broad row, this many columns are packed at a time.
constexpr Index kPanelColumns = 256;

// A sparse column that cannot be shifted loses at most a factor of n to cancellation, unless its
// zeros have next to no weight.
constexpr double kMostCancelled = 1e10;

class ColumnSums {
 public:
  ColumnSums() = default;
  explicit ColumnSums(Index width) : sums(padded(width)), squares(sums), largest(sums) {}

  void update(const Dataset& data, const Scaling& scaling, Range rows) {
    double scratch[kMaxBlockRows];
    for_each_block(rows, kMaxBlockRows, [&](Range block) {
      const double* roots = data.root_weights(block, scratch);
      const auto add = [&](const Design& x, Index first) {
        for_each_block(block, x.block_rows(), [&](Range part) {
          x.summarize(part,
                      {&scaling.shift[first], &scaling.scale[first],
                       roots ? roots + (part.begin - block.begin) : nullptr},
                      {&sums[first], &squares[first], &largest[first]});
        });
      };
      if (is_wide_and_dense(data.x)) {
        for_each_chunk(column_runs(data.x),
                       [&](Range cols) { add(*select_run(data.x, cols), cols.begin); });
      } else {
        add(data.x, 0);
      }
      double values[kMaxBlockRows];
      for (Index j = data.ones(); j < data.width(); ++j) {
        kernels().summarize_columns({{data.read_beside_x(j, block, values)}, block.size(), 1},
                                    {&scaling.shift[j], &scaling.scale[j], roots},
                                    {&sums[j], &squares[j], &largest[j]});
      }
    });
  }

  void merge(const ColumnSums& other) {
    for (Index j = 0; j < std::ssize(sums); ++j) {
      sums[j] += other.sums[j];
      squares[j] += other.squares[j];
      largest[j] = std::max(largest[j], other.largest[j]);
    }
  }

  Vector sums;
  Vector squares;
  Vector largest;
};

std::vector<char> shiftable_columns(const Dataset& data) {
  if (!data.centre) return std::vector<char>(data.width());
  std::vector<char> shiftable = data.x.shiftable_columns(data.weights);
  shiftable.resize(data.width(), 1);
  shiftable[data.ones()] = 0;
  return shiftable;
}

// Moves each shift to the mean of what was summed, and scales the largest deviation to about one.
// A column that has shown no deviation keeps its exact shift, and so stays exactly constant.
void improve(Scaling& scaling, const Dataset& data, const ColumnSums& seen) {
  const double weight = seen.squares[data.ones()];
  for (Index j = 0; j < data.width(); ++j) {
    if (j == data.ones()) continue;
    double& shift = scaling.shift[j];
    double& scale = scaling.scale[j];
    const double mean = seen.sums[j] / weight / scale;
    if (scaling.shiftable[j] && std::isfinite(mean)) shift += mean;
    const double size = seen.largest[j] > 0 ? seen.largest[j] / scale : std::abs(shift);
    scale =
        size > 0 && std::isfinite(size) ? std::ldexp(1.0, std::min(-std::ilogb(size), 1000)) : 1;
  }
}

}  // namespace

bool all_finite(const Column& column) {
  const auto times_zero = [&](Range chunk) {
    const double zeros[kMaxBlockRows] = {};
    double scratch[kMaxBlockRows];
    double total = 0;
    for_each_block(chunk, kMaxBlockRows, [&](Range rows) {
      total += kernels().dot(column.read(rows, scratch), zeros, rows.size());
    });
    return total;
  };
  return reduce_chunks(partition_by_cost(column.size, 2, kMaxBlockRows), times_zero,
                       [](double& total, double part) { total += part; }) == 0;
}

Scaling guess_scaling(const Dataset& data) {
  const Index width = data.width();
  const Index first = first_weighted_row(data.weights);
  Scaling scaling(width);
  scaling.shiftable = shiftable_columns(data);
  if (data.centre) {
    Vector first_row(padded(width));
    Panel panel(1, std::min(width, kPanelColumns));
    for_each_block({0, width}, kPanelColumns, [&](Range cols) {
      const Strips strips = panel.view(1, {0, cols.size()});
      data.pack({first, first + 1}, cols, scaling, nullptr, strips);
      for (Index j = 0; j < cols.size(); ++j) {
        first_row[cols.begin + j] = scaling.shiftable[cols.begin + j] ? cell(strips, 0, j) : 0;
      }
    });
    scaling.shift = std::move(first_row);
  }
  // Runs spread over the rows, so that sorted or drifting data is guessed as well as shuffled data.
  constexpr Index kRuns = 4;
  ColumnSums sample(width);
  const Index spacing = std::max(kStrip, (data.rows() - first) / kRuns);
  for (Index row = first; row < data.rows(); row += spacing) {
    sample.update(data, scaling, {row, std::min(data.rows(), row + kStrip)});
  }
  improve(scaling, data, sample);
  return scaling;
}

ColumnSummary summary_from_sums(const Shape& shape, Scaling scaling, const Vector& sums,
                                const Vector& squares) {
  ColumnSummary summary{std::move(scaling), Vector(padded(shape.width())), squares,
                        squares[shape.ones()]};
  for (Index j = 0; shape.centre && j < shape.width(); ++j) {
    if (j == shape.ones()) continue;
    summary.offset[j] = sums[j] / summary.weight;
    summary.squares[j] -= summary.offset[j] * sums[j];
  }
  return summary;
}

bool well_scaled(const ColumnSummary& summary, Index width) {
  for (Index j = 0; j < width; ++j) {
    const double squares = summary.squares[j];
    const double cancelled = summary.offset[j] * summary.offset[j] * summary.weight;
    const bool centred =
        cancelled < (summary.scaling.shiftable[j] ? 100 : kMostCancelled) * squares;
    // Deviations from a shift other than zero are too large to vanish when squared.
    const bool constant = squares == 0 && cancelled == 0 && summary.scaling.shift[j] != 0;
    if (!constant && !(squares > 1e-130 && squares < 1e140 && centred)) return false;
  }
  return true;
}

ColumnSummary summarize_columns(const Dataset& data) {
  const Index width = data.width();
  Scaling scaling = guess_scaling(data);
  Partition chunks = data.x.row_chunks(1, width - data.x.cols());
  chunks.chunk_size =
      round_up(is_wide_and_dense(data.x) ? data.rows() : chunks.chunk_size, kPanelRows);
  // One round repairs the scale and one the shift; the rest are for weights of absurd spread.
  constexpr int kRounds = 4;
  for (int round = 1;; ++round) {
    ColumnSums seen = reduce_chunks(chunks, [&](Range rows) {
      ColumnSums part(width);
      part.update(data, scaling, rows);
      return part;
    });
    ColumnSummary summary = summary_from_sums(data, scaling, seen.sums, seen.squares);
    ColumnSummary judged = summary;
    for (Index j = 0; j < width; ++j) {
      if (seen.largest[j] == 0 && seen.squares[j] == 0) judged.squares[j] = 1;  // Truly constant.
    }
    if (well_scaled(judged, width)) return summary;
    if (round == kRounds) {
      for (Index j = 0; j < width; ++j) {
        if (!std::isfinite(summary.squares[j])) throw NonFinite();
        if (!scaling.shiftable[j] &&
            std::pow(summary.offset[j], 2) * summary.weight > kMostCancelled * summary.squares[j]) {
          throw std::invalid_argument(
              "column " + std::to_string(j) +
              " of sparse X is far from zero in all rows but some of negligible weight; give those "
              "a weight of zero, or pass dense X");
        }
        summary.squares[j] = std::max(summary.squares[j], 0.0);
      }
      return summary;
    }
    improve(scaling, data, seen);
  }
}

}  // namespace fastfit
