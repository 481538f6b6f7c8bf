#include "moments/basis_from_products.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "design/passes/gram.hpp"
#include "design/passes/products.hpp"
#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"
#include "linalg/triangular_inverse.hpp"
#include "moments/moments.hpp"

namespace fastfit {
namespace {

constexpr double kMostAmplification = 1e6;

double shifted_squares(const ColumnSummary& summary, Index j) {
  return summary.squares[j] + square(summary.offset[j]) * summary.weight;
}

// With a row of zeros for each column that the earlier ones seem to explain.
Matrix root_of_products(const Dataset& data, const ColumnSummary& summary, const Vector& noise) {
  const Matrix cross =
      moments_from_gram(data, summary.scaling, gram_matrix(data, summary.scaling)).cross;
  Matrix products(data.features(), data.features());
  Vector floors(data.features());
  for (Index j = 0; j < data.features(); ++j) {
    std::copy_n(cross.column(j).begin(), j + 1, &products(0, j));
    floors[j] = std::max(square(noise[j]), 0.01 / kMostAmplification * shifted_squares(summary, j));
  }
  return semidefinite_root(std::move(products), floors);
}

Matrix cells_of(const Matrix& a, const std::vector<Index>& rows, const std::vector<Index>& cols) {
  Matrix cells(std::ssize(rows), std::ssize(cols));
  for (Index j = 0; j < cells.cols(); ++j) {
    for (Index i = 0; i < cells.rows(); ++i) cells(i, j) = a(rows[i], cols[j]);
  }
  return cells;
}

// What some of the other columns' combinations leave of them, from the rows.
class Leftovers {
 public:
  Leftovers(const Dataset& data, const ColumnSummary& summary, const ColumnBasis& columns,
            Range rest)
      : squares(rest.size()), data_(data), summary_(summary) {
    Matrix coef(padded(data.features()), rest.size());
    Vector means(rest.size());
    for (Index k = 0; k < rest.size(); ++k) {
      const auto put = [&](Index j, double value) {
        coef(j, k) = value * summary.scaling.scale[j];
        means[k] += value * summary.offset[j];
      };
      put(columns.rest[rest.begin + k], 1);
      for (Index i = 0; i < std::ssize(columns.basis); ++i)
        put(columns.basis[i], -columns.combination(i, rest.begin + k));
    }
    weighted_ = multiply(data.x, summary.scaling.shift, coef);
    parallel_for(rest.size(), [&](Index k) {
      double total = 0;
      for (Index i = 0; i < data.rows(); ++i) {
        const double weight = data.weights ? (*data.weights)[i] : 1;
        const double left = weight > 0 ? weighted_(i, k) - means[k] : 0;
        weighted_(i, k) = weight * left;
        total += weight * square(left);
      }
      squares[k] = total;
    });
  }

  // With these scaled and centred columns.
  Matrix products(const std::vector<Index>& basis) const {
    const Matrix all = project(data_.x, summary_.scaling.shift, weighted_);
    Matrix found(std::ssize(basis), all.cols());
    for (Index k = 0; k < all.cols(); ++k) {
      const double total = kernels().total(weighted_.column(k).data(), data_.rows());
      for (Index i = 0; i < found.rows(); ++i) {
        const Index j = basis[i];
        found(i, k) = all(j, k) * summary_.scaling.scale[j] - summary_.offset[j] * total;
      }
    }
    return found;
  }

  Vector squares;

 private:
  const Dataset& data_;
  const ColumnSummary& summary_;
  Matrix weighted_;
};

// Refines the combinations on the rows. Returns for each the noise that it may leave, or nothing if
// one leaves more.
std::optional<Vector> confirm_combinations(const Dataset& data, const ColumnSummary& summary,
                                           const Vector& noise, const Matrix& r,
                                           ColumnBasis& columns) {
  const Index count = std::ssize(columns.rest);
  const Index batch = std::clamp<Index>((1 << 22) / data.rows(), 1, 32);  // Up to 32 MB.
  Vector allowed(count);
  for (Index first = 0; first < count; first += batch) {
    const Range rest{first, std::min(first + batch, count)};
    Matrix steps = Leftovers(data, summary, columns, rest).products(columns.basis);
    parallel_for(rest.size(), [&](Index k) {
      solve_normal(r, steps.column(k));
      axpy(1, steps.column(k), columns.combination.column(first + k));
    });
    const Leftovers left(data, summary, columns, rest);
    for (Index k = first; k < rest.end; ++k) {
      double squares = square(noise[columns.rest[k]]);
      for (Index i = 0; i < r.cols(); ++i)
        squares += square(columns.combination(i, k) * noise[columns.basis[i]]);
      if (!(left.squares[k - first] <= squares)) return std::nullopt;
      allowed[k] = std::sqrt(squares);
    }
  }
  return allowed;
}

// A column of the basis takes part where its coefficient is more than that noise can make it.
void add_dependent(const Vector& allowed, WhitenedBasis& found) {
  ColumnBasis& columns = found.columns;
  const Matrix& inverse = found.inverse;
  Vector squares(inverse.rows());
  for (Index j = 0; !allowed.empty() && j < inverse.cols(); ++j) {
    for (Index i = 0; i <= j; ++i) squares[i] += square(inverse(i, j));
  }
  for (Index i = 0; i < inverse.rows(); ++i) {
    bool takes_part = false;
    for (Index k = 0; k < std::ssize(allowed); ++k)
      takes_part |= std::abs(columns.combination(i, k)) > allowed[k] * std::sqrt(squares[i]);
    if (takes_part) columns.dependent.push_back(columns.basis[i]);
  }
  std::ranges::sort(columns.dependent);
}

double amplification_of(const Matrix& r, const std::vector<Index>& basis,
                        const ColumnSummary& summary) {
  Vector lengths(basis.size());
  for (Index i = 0; i < r.cols(); ++i) lengths[i] = std::sqrt(shifted_squares(summary, basis[i]));
  return std::max(1 / square(smallest_singular_value(r, lengths)), 1.0);
}

}  // namespace

WhitenedBasis whitened_basis(ColumnBasis columns, const Matrix& r, const ColumnSummary& summary) {
  const double amplification = amplification_of(r, columns.basis, summary);
  return {std::move(columns), triangular_inverse(r), amplification};
}

std::optional<WhitenedBasis> basis_from_products(const Dataset& data, const ColumnSummary& summary,
                                                 const Vector& noise) {
  Matrix r = root_of_products(data, summary, noise);
  ColumnBasis columns;
  Vector basis_noise;
  for (Index j = 0; j < data.features(); ++j) {
    (r(j, j) > 0 ? columns.basis : columns.dependent).push_back(j);
    if (r(j, j) > 0) {
      basis_noise.push_back(noise[j]);
    } else if (std::sqrt(summary.squares[j]) > noise[j]) {
      columns.rest.push_back(j);  // A constant column needs no combination.
    }
  }
  columns.combination = cells_of(r, columns.basis, columns.rest);
  if (!columns.dependent.empty()) r = cells_of(r, columns.basis, columns.basis);
  const double amplification = amplification_of(r, columns.basis, summary);
  if (columns.basis.empty() || amplification > kMostAmplification ||
      smallest_singular_value(r, basis_noise) < 10)
    return std::nullopt;
  parallel_for(std::ssize(columns.rest),
               [&](Index k) { solve_upper(r, columns.combination.column(k)); });
  const std::optional<Vector> allowed = confirm_combinations(data, summary, noise, r, columns);
  if (!allowed) return std::nullopt;
  WhitenedBasis found{std::move(columns), triangular_inverse(r), amplification};
  add_dependent(*allowed, found);
  return found;
}

}  // namespace fastfit
