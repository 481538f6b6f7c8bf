#include "solvers/least_squares/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "linalg/qr.hpp"
#include "linalg/svd.hpp"
#include "moments/centred_table.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

Index rank_of(const Vector& values, const Dataset& data) {
  const Index most = std::min(std::ssize(values), data.rows() - (data.centre ? 1 : 0));
  return std::count_if(values.begin(), values.begin() + most,
                       [&](double v) { return v > 1e-14 * values[0]; });
}

Vector column_lengths(const Matrix& features) {
  Vector lengths(features.cols());
  for (Index j = 0; j < features.cols(); ++j) {
    for (const double value : features.column(j)) lengths[j] = std::hypot(lengths[j], value);
  }
  return lengths;
}

// The decomposition loses columns that are 1e14 times shorter than the longest. Returns the factors
// that shrink each column to 1e8 times √alpha, where it feels 1e-16 of the penalty.
Vector shrinking_factors(const Vector& lengths, double largest_alpha) {
  double shortest = std::numeric_limits<double>::infinity();
  for (const double length : lengths) {
    if (length > 0) shortest = std::min(shortest, length);
  }
  const double longest = 1e8 * std::max(shortest, std::sqrt(largest_alpha));
  Vector factors(std::ssize(lengths), 1.0);
  for (Index j = 0; j < std::ssize(lengths); ++j) {
    if (lengths[j] > longest) factors[j] = longest / lengths[j];
  }
  return factors;
}

// Shrunk columns that nearly depend on others do feel the penalty, in their difference.
bool shrinking_changes_fit(const Svd& svd, const Vector& factors, double largest_alpha) {
  double held_back = 0;
  for (Index j = 0; j < std::ssize(factors); ++j) {
    for (Index k = 0; factors[j] < 1 && k < std::ssize(svd.values); ++k)
      held_back += square(svd.vt(k, j)) * largest_alpha / (square(svd.values[k]) + largest_alpha);
  }
  return held_back > 1e-9;
}

// Decomposes the columns times their factors. LAPACK gets the longest first, as its rounding then
// spares the short ones.
Svd decompose_scaled(const Matrix& features, const Vector& lengths, const Vector& factors) {
  std::vector<Index> order(features.cols());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index j) { return std::pair(-lengths[j], j); });
  Matrix sorted(features.rows(), features.cols());
  for (Index j = 0; j < features.cols(); ++j)
    axpy(factors[order[j]], features.column(order[j]), sorted.column(j));
  Svd svd = singular_value_decomposition(std::move(sorted));
  const Matrix sorted_vt = svd.vt;
  for (Index j = 0; j < features.cols(); ++j)
    std::ranges::copy(sorted_vt.column(j), svd.vt.column(order[j]).begin());
  return svd;
}

}  // namespace

Spectrum tall_spectrum(const Dataset& data, const ColumnSummary& summary, double largest_alpha) {
  const Matrix reduced = reduce_rows(data, summary);
  const Matrix features = unscaled_features(data, summary, reduced);
  const Vector lengths = column_lengths(features);
  Vector factors = shrinking_factors(lengths, largest_alpha);
  Svd svd = decompose_scaled(features, lengths, factors);
  if (shrinking_changes_fit(svd, factors, largest_alpha)) {
    std::ranges::fill(factors, 1.0);
    svd = decompose_scaled(features, lengths, factors);
  }
  const Index rank = rank_of(svd.values, data);
  svd.values.resize(rank);
  Spectrum spectrum{svd.values, Matrix(rank, std::ssize(data.targets)),
                    Matrix(data.x.cols(), rank)};
  for (Index k = 0; k < rank; ++k) {
    for (Index t = 0; t < spectrum.along.cols(); ++t)
      spectrum.along(k, t) = dot(svd.u.column(k), reduced.column(data.target(t)));
    for (Index j = 0; j < data.x.cols(); ++j)
      spectrum.vectors(j, k) = svd.vt(k, j) / svd.values[k] * factors[j] / summary.scaling.scale[j];
  }
  return spectrum;
}

// U comes from the triangle of Xᵀ, which is built from blocks of X's columns.
Spectrum wide_spectrum(const Dataset& data, const ColumnSummary& summary) {
  const Index rows = data.rows();
  QrAccumulator qr(rows);
  Matrix targets(rows, std::ssize(data.targets));
  Matrix block(padded(rows), kPanelRows);
  Panel panel(kPanelRows, kPanelRows);
  for_each_block({0, data.width()}, kPanelRows, [&](Range cols) {
    for_each_block({0, rows}, kPanelRows, [&](Range part) {
      read_centred(data, summary, part, cols, panel, &block(part.begin, 0), block.rows());
    });
    Matrix turned(kPanelRows, rows);
    for (Index j = cols.begin; j < cols.end; ++j) {
      const auto column = block.column(j - cols.begin).first(rows);
      if (j > data.ones()) std::ranges::copy(column, &targets(0, j - data.target(0)));
      for (Index i = 0; j < data.ones() && i < rows; ++i)
        turned(j - cols.begin, i) = column[i] / summary.scaling.scale[j];
    }
    qr.update(turned, cols.size());
  });
  Svd svd = singular_value_decomposition(qr.triangle());
  svd.values.resize(rank_of(svd.values, data));
  Spectrum spectrum{svd.values, Matrix(std::ssize(svd.values), targets.cols()), svd.vt};
  for (Index t = 0; t < targets.cols(); ++t) {
    for (Index i = 0; i < rows; ++i)
      axpy(targets(i, t), svd.vt.column(i).first(svd.values.size()), spectrum.along.column(t));
  }
  return spectrum;
}

std::optional<Spectrum> spectrum_of_kernel(const Dataset& data, const ColumnSummary& summary,
                                           const RowKernel& kernel, const DualLeastSquares& dual,
                                           double least_alpha) {
  const Index rows = data.rows();
  const Index rank = dual.rank();
  // These directions get negative values, so that they cannot mix with any small one.
  Matrix vectors = kernel.products;
  const double typical = kernel.trace / static_cast<double>(rank);
  for (Index j = 0; j < rows; ++j) {
    if (kernel.roots[j] == 0) vectors(j, j) = -typical;
    if (!data.centre) continue;
    axpy(-typical / summary.weight * kernel.roots[j], std::span(kernel.roots).first(j + 1),
         vectors.column(j));
  }
  const Vector squares = to_eigenvectors(vectors);
  const double penalty = dual.has_dependent_rows() ? 0 : least_alpha * square(kernel.unit);
  if (!(squares[rows - rank] + penalty > 1e-7 * squares.back())) return std::nullopt;

  Spectrum spectrum{Vector(rank), Matrix(rank, data.target_count()), Matrix(rank, rows)};
  for (Index k = 0; k < rank; ++k) {
    spectrum.values[k] = std::sqrt(std::max(squares[rows - 1 - k], 0.0)) / kernel.unit;
    for (Index i = 0; i < rows; ++i) spectrum.vectors(k, i) = vectors(i, rows - 1 - k);
  }
  for (Index t = 0; t < data.target_count(); ++t) {
    const Vector y = dual.centred_target(t);
    for (Index k = 0; k < rank; ++k) spectrum.along(k, t) = dot(vectors.column(rows - 1 - k), y);
  }
  return spectrum;
}

}  // namespace fastfit
