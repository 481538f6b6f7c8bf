#include "model/penalties/ridge_blocks.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "design/passes/sparse_gram.hpp"

namespace fastfit {

RidgeBlocks::RidgeBlocks(std::span<const RidgeBlock> of_coefficients, double strength,
                         const Coordinates& coordinates)
    : stride_(coordinates.stride()) {
  // A working set may hold only some of a run. The others' coefficients are then zero.
  const auto first_feature_from = [&](Index column) {
    const auto features = std::views::iota(Index{0}, coordinates.features());
    const auto is_before = [&](Index j) { return coordinates.original_column(j) < column; };
    return static_cast<Index>(std::ranges::partition_point(features, is_before) - features.begin());
  };
  for (const RidgeBlock& given : of_coefficients) {
    const Index first = first_feature_from(given.first);
    const Index size = first_feature_from(given.end()) - first;
    if (size == 0) continue;
    Matrix matrix(size, size);
    for (Index j = 0; j < size; ++j) {
      for (Index i = 0; i < size; ++i) {
        const double units =
            coordinates.inverse_unit(first + i) * coordinates.inverse_unit(first + j);
        matrix(i, j) = strength * units *
                       given.matrix(coordinates.original_column(first + i) - given.first,
                                    coordinates.original_column(first + j) - given.first);
      }
    }
    blocks_.push_back({first, std::move(matrix)});
  }
}

template <class Visit>
void RidgeBlocks::for_each(Index size, const Visit& visit) const {
  for (const RidgeBlock& block : blocks_) {
    for (Index first = block.first; first < size; first += stride_) visit(block.matrix, first);
  }
}

double RidgeBlocks::diagonal(Index variable) const {
  double total = 0;
  for (const RidgeBlock& block : blocks_) {
    const Index j = variable % stride_;
    if (block.has(j)) total += block.matrix(j - block.first, j - block.first);
  }
  return total;
}

double RidgeBlocks::row_product(Index feature, std::span<const double> x) const {
  double total = 0;
  for (const RidgeBlock& block : blocks_) {
    if (block.has(feature))
      total += dot(block.matrix.column(feature - block.first), x.subspan(block.first));
  }
  return total;
}

void RidgeBlocks::add_product(std::span<const double> x, std::span<double> sums) const {
  for_each(std::ssize(x), [&](const Matrix& matrix, Index first) {
    for (Index j = 0; j < matrix.cols(); ++j)
      sums[first + j] += dot(matrix.column(j), x.subspan(first));
  });
}

double RidgeBlocks::value(std::span<const double> x) const {
  double total = 0;
  for_each(std::ssize(x), [&](const Matrix& matrix, Index first) {
    for (Index j = 0; j < matrix.cols(); ++j)
      total += x[first + j] * dot(matrix.column(j), x.subspan(first));
  });
  return total / 2;
}

double RidgeBlocks::noise(std::span<const double> x) const {
  double total = 0;
  for_each(std::ssize(x), [&](const Matrix& matrix, Index first) {
    for (Index j = 0; j < matrix.cols(); ++j) total += matrix(j, j) * square(x[first + j]);
  });
  return 4 * std::numeric_limits<double>::epsilon() * total;
}

void RidgeBlocks::add_to(Matrix& upper) const {
  for_each(upper.cols(), [&](const Matrix& matrix, Index first) {
    for (Index j = 0; j < matrix.cols(); ++j)
      axpy(1, matrix.column(j).first(j + 1), upper.column(first + j).subspan(first));
  });
}

void RidgeBlocks::add_to(Matrix& upper, std::span<const Index> variables) const {
  for (const RidgeBlock& block : blocks_) {
    std::vector<Index> places;
    for (Index at = 0; at < std::ssize(variables); ++at) {
      if (block.has(variables[at] % stride_)) places.push_back(at);
    }
    for (const Index j : places) {
      for (const Index i : places) {
        if (i > j || variables[i] / stride_ != variables[j] / stride_) continue;
        upper(i, j) += block.matrix(variables[i] % stride_ - block.first,
                                    variables[j] % stride_ - block.first);
      }
    }
  }
}

void RidgeBlocks::add_to(SparseGram& gram, const Coordinates& coordinates) const {
  if (empty()) return;
  const GramPattern& pattern = *gram.pattern;
  std::vector<Index> positions(pattern.size());
  for (Index at = 0; at < pattern.size(); ++at) positions[pattern.columns[at]] = at;
  for_each(stride_, [&](const Matrix& matrix, Index first) {
    for (Index j = 0; j < matrix.cols(); ++j) {
      for (Index i = 0; i <= j; ++i) {
        if (matrix(i, j) == 0) continue;
        const double entry = matrix(i, j) / coordinates.scaled_coefficient(first + i) /
                             coordinates.scaled_coefficient(first + j);
        const auto [row, col] = std::minmax(positions[first + i], positions[first + j]);
        if (row != col && col >= pattern.corner)
          throw std::invalid_argument("a quadratic penalty couples the levels of a large factor");
        (row == col ? gram.diagonal[col] : gram.corner(row, col)) += entry;
      }
    }
  });
}

}  // namespace fastfit
