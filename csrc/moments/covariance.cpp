#include "moments/covariance.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "linalg/qr.hpp"
#include "moments/basis_from_products.hpp"
#include "moments/centred_table.hpp"
#include "moments/normal_factor.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

Matrix triangle_of(const Matrix& reduced, const std::vector<Index>& basis) {
  Matrix chosen(reduced.rows(), std::ssize(basis));
  for (Index j = 0; j < chosen.cols(); ++j)
    std::ranges::copy(reduced.column(basis[j]), &chosen(0, j));
  QrAccumulator qr(chosen.cols());
  qr.update(chosen);
  return qr.triangle();
}

// Columns that have an error of their own gain nothing from the digits that a QR factor keeps.
WhitenedBasis basis_of(const Dataset& data, const ColumnSummary& summary, const Vector& noise,
                       bool is_rough) {
  if (is_rough || !data.x.factors().empty()) {
    if (auto found = basis_from_products(data, summary, noise)) return std::move(*found);
  }
  const Matrix reduced = reduce_rows(data, summary);
  ColumnBasis columns = find_column_basis(reduced, noise, data.rows() - (data.centre ? 1 : 0));
  const Matrix r = triangle_of(reduced, columns.basis);
  return whitened_basis(std::move(columns), r, summary);
}

// Whether some varying columns add up to a constant other than zero, as a full set of dummies does.
bool hides_intercept(const ColumnSummary& summary, const ColumnBasis& columns,
                     const Vector& noise) {
  for (Index j = 0; j < std::ssize(columns.rest); ++j) {
    const Index rest = columns.rest[j];
    double constant = summary.scaled_mean(rest);
    double size = std::abs(constant) + std::sqrt(summary.squares[rest] / summary.weight);
    for (Index i = 0; i < std::ssize(columns.basis); ++i) {
      const double term = columns.combination(i, j) * summary.scaled_mean(columns.basis[i]);
      constant -= term;
      size += std::abs(term);
    }
    if (std::sqrt(summary.squares[rest]) > noise[rest] && std::abs(constant) > 1e-6 * size)
      return true;
  }
  return false;
}

// With the units of rank from `first` on, and room for the intercept's if it is wanted.
Covariance in_own_units(const Dataset& data, const ColumnSummary& summary,
                        const WhitenedBasis& found, Index first, bool with_intercept) {
  const Vector& scale = summary.scaling.scale;
  const Index rank = found.inverse.cols() - first;
  const Index size = rank + (with_intercept ? 1 : 0);
  // Products in X's own units must be far from overflow and underflow.
  const bool is_moderate =
      std::ranges::all_of(scale, [](double s) { return s > 1e-20 && s < 1e20; });
  constexpr double kSumError = 16 * std::numeric_limits<double>::epsilon();
  Covariance result{Matrix(data.width(), size), summary.scaling.shift, Vector(size),
                    found.columns.dependent,
                    is_moderate ? kSumError * found.amplification : INFINITY};
  result.shift.resize(data.features());
  for_each_chunk(partition_by_cost(rank, 2 * rank), [&](Range chunk) {
    for (Index k = chunk.begin; k < chunk.end; ++k) {
      double shifted = 0;
      double unshifted = 0;
      for (Index i = 0; i <= first + k; ++i) {
        const Index j = found.columns.basis[i];
        result.root(j, k) = found.inverse(i, first + k) * scale[j];
        shifted -= found.inverse(i, first + k) * summary.offset[j];
        unshifted -= found.inverse(i, first + k) * summary.scaled_mean(j);
      }
      result.root(data.ones(), k) = unshifted;
      result.shifted_intercepts[k] = shifted;
    }
  });
  return result;
}

}  // namespace

Covariance coefficient_covariance(const Dataset& data, double column_error) {
  const ColumnSummary summary = summarize_columns(data);
  Vector noise = column_noise(data, summary, false);
  for (Index j = 0; j < data.features(); ++j)
    noise[j] += column_error * std::sqrt(summary.squares[j]);
  const WhitenedBasis found = basis_of(data, summary, noise, column_error > 0);
  Covariance result = in_own_units(data, summary, found, 0, data.centre);
  if (data.centre) {
    const Index last = found.inverse.cols();
    result.shifted_intercepts[last] = result.root(data.ones(), last) =
        1 / std::sqrt(summary.weight);
    if (hides_intercept(summary, found.columns, noise)) result.aliased.push_back(data.ones());
  }
  return result;
}

// That basis keeps the columns' order, so each whitened column is net of all that come before it.
std::optional<Covariance> net_covariance(const Dataset& data, Index absorbed) {
  const ColumnSummary summary = summarize_columns(data);
  const auto found = basis_from_products(data, summary, column_noise(data, summary, false));
  if (!found) return std::nullopt;
  const std::vector<Index>& basis = found->columns.basis;
  return in_own_units(data, summary, *found,
                      std::ranges::lower_bound(basis, absorbed) - basis.begin(), false);
}

}  // namespace fastfit
