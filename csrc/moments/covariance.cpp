#include "moments/covariance.hpp"

#include <algorithm>
#include <cmath>

#include "design/passes/gram.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/qr.hpp"
#include "linalg/triangular.hpp"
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

// What reduce_rows() gives. With factors the products are far cheaper than a QR factor, and lose no
// more than six digits if the columns are well apart.
Matrix triangle_or_rows(const Dataset& data, const ColumnSummary& summary) {
  if (data.x.factors().empty()) return reduce_rows(data, summary);
  const Matrix cross =
      moments_from_gram(data, summary.scaling, gram_matrix(data, summary.scaling)).cross;
  const Index size = data.features();
  Matrix r(size, size);
  Vector lengths(size);
  for (Index j = 0; j < size; ++j) {
    std::copy_n(cross.column(j).begin(), j + 1, &r(0, j));
    lengths[j] = std::sqrt(summary.squares[j] + square(summary.offset[j]) * summary.weight);
  }
  if (cholesky(r) && smallest_singular_value(r, lengths) > 1e-3) return r;
  return reduce_rows(data, summary);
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

// Rows are whitened before they are multiplied, so that the condition number is not squared.
Matrix sum_meat(const Dataset& data, const ColumnSummary& summary, const std::vector<Index>& basis,
                const Matrix& r, const Column& scores, int leverage_power) {
  const Dataset plain{data.x, {}, std::nullopt, data.centre};
  const Index size = r.cols() + (data.centre ? 1 : 0);
  const auto sum_chunk = [&](Range chunk) {
    Matrix meat(size, size);
    Panel panel(kPanelRows, data.width());
    Matrix block(kPanelRows, padded(data.width()));
    Matrix white(kPanelRows, size);
    double factors[kPanelRows];
    for_each_block(chunk, kPanelRows, [&](Range rows) {
      const auto column = [&](Index j) { return white.column(j).first(rows.size()); };
      read_centred(plain, summary, rows, {0, data.width()}, panel, block.data(), block.rows());
      for (Index j = 0; j < r.cols(); ++j) {
        std::ranges::copy(block.column(basis[j]), &white(0, j));
        for (Index i = 0; i < j; ++i) axpy(-r(i, j), column(i), column(j));
        scale_by(1 / r(j, j), column(j));
      }
      if (data.centre) std::ranges::fill(column(size - 1), 1 / std::sqrt(summary.weight));
      std::ranges::fill(factors, 0.0);
      for (Index j = 0; j < size; ++j) {
        for (Index i = 0; i < rows.size(); ++i) factors[i] += square(white(i, j));
      }
      for (Index i = 0; i < rows.size(); ++i) {
        const double rest = 1 - factors[i] * (data.weights ? (*data.weights)[rows.begin + i] : 1);
        // A row of leverage one has the correction 0 / 0. Terms that do not rest on it need none.
        factors[i] =
            rest > 1e-12 ? scores[rows.begin + i] / std::pow(rest, leverage_power / 2.0) : 0;
      }
      for (Index j = 0; j < size; ++j) {
        for (Index i = 0; i < rows.size(); ++i) white(i, j) *= factors[i];
        for (Index i = 0; i <= j; ++i) meat(i, j) += dot(column(i), column(j));
      }
    });
    return meat;
  };
  Matrix meat = reduce_chunks(partition_by_cost(data.rows(), data.width(), 8 * kPanelRows),
                              sum_chunk, add_matrix);
  mirror_upper(meat);
  return meat;
}

}  // namespace

Covariance coefficient_covariance(const Dataset& data, const std::optional<Column>& scores,
                                  int leverage_power, double column_error) {
  const ColumnSummary summary = summarize_columns(data);
  const Matrix reduced = triangle_or_rows(data, summary);
  Vector noise = column_noise(data, summary, false);
  for (Index j = 0; j < data.features(); ++j)
    noise[j] += column_error * std::sqrt(summary.squares[j]);
  const ColumnBasis columns =
      find_column_basis(reduced, noise, data.rows() - (data.centre ? 1 : 0));
  const Matrix r = triangle_of(reduced, columns.basis);
  const Index rank = r.cols();

  Covariance result{Matrix(data.width(), rank + (data.centre ? 1 : 0)), {}, columns.dependent};
  for (Index k = 0; k < rank; ++k) {
    Vector inverse(k + 1);
    inverse[k] = 1;
    solve_upper(r, inverse);
    for (Index i = 0; i <= k; ++i) {
      const Index j = columns.basis[i];
      result.root(j, k) = inverse[i] * summary.scaling.scale[j];
      result.root(data.ones(), k) -= inverse[i] * summary.scaled_mean(j);
    }
  }
  if (data.centre) {
    result.root(data.ones(), rank) = 1 / std::sqrt(summary.weight);
    if (hides_intercept(summary, columns, noise)) result.aliased.push_back(data.ones());
  }
  if (scores) result.meat = sum_meat(data, summary, columns.basis, r, *scores, leverage_power);
  return result;
}

}  // namespace fastfit
