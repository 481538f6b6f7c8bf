#include "linalg/column_basis.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "linalg/householder.hpp"
#include "linalg/triangular.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// Triangularises in place, the longest remaining column first, until all that remain are no longer
// than 1. Returns the number of steps, and permutes `order` with the columns.
Index pivoted_qr(Matrix& a, std::vector<Index>& order, Index max_rank) {
  Vector squares(a.cols());
  for (Index j = 0; j < a.cols(); ++j) squares[j] = dot(a.column(j), a.column(j));
  Index k = 0;
  for (; k < max_rank; ++k) {
    const Index pivot = std::max_element(squares.begin() + k, squares.end()) - squares.begin();
    if (squares[pivot] <= 1) break;
    std::swap(order[k], order[pivot]);
    if (pivot != k) std::ranges::swap_ranges(a.column(k), a.column(pivot));
    const auto tail = a.column(k).subspan(k + 1);
    const double tau = make_reflector(a(k, k), tail);
    for_each_chunk(partition_by_cost(a.cols() - k - 1, std::ssize(tail), kStrip), [&](Range chunk) {
      for_each_block({k + 1 + chunk.begin, k + 1 + chunk.end}, kStrip, [&](Range cols) {
        double* heads = &a(k, cols.begin);
        kernels().reflect(tail.data(), std::ssize(tail), tau, heads, a.rows(),
                          {heads + 1, a.rows(), cols.size()});
        for (Index j = cols.begin; j < cols.end; ++j) {
          squares[j] = square(norm(a.column(j).subspan(k + 1)));
        }
      });
    });
  }
  return k;
}

// A pivot is the length of a combination of many columns, each with noise of its own, and so can
// exceed 1 though the combination is noise.
bool last_pivot_is_noise(const Matrix& r, Index rank) {
  Vector inverse_column(rank);
  inverse_column.back() = 1;
  solve_upper(r, inverse_column);
  return norm(inverse_column) >= 1;
}

// How far unit noise can move each coefficient: the row lengths of R⁻¹.
Vector sensitivities(const Matrix& r, Index rank) {
  Vector lengths(rank);
  for_each_chunk(partition_by_cost(rank, rank * rank / 2), [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      Vector row(rank);
      row[i] = 1;
      solve_upper_transposed(r, row);
      lengths[i] = norm(row);
    }
  });
  return lengths;
}

// Zeroes the coefficients that noise explains, provided that the dependency holds without them.
// Left in, one on a column of very different scale would steer the least-norm solution.
void remove_noise(const Matrix& r, const Vector& sensitivity, std::span<double> coef,
                  std::vector<char>& significant) {
  const double noise = std::hypot(1.0, norm(coef));
  Vector kept(coef.begin(), coef.end());
  Vector change(coef.size());
  for (Index i = 0; i < std::ssize(coef); ++i) {
    if (std::abs(coef[i]) > noise * sensitivity[i]) {
      significant[i] = 1;
    } else {
      axpy(coef[i], r.column(i).first(i + 1), change);
      kept[i] = 0;
    }
  }
  if (norm(change) <= 2 * noise) std::ranges::copy(kept, coef.begin());
}

}  // namespace

ColumnBasis find_column_basis(const Matrix& a, std::span<const double> noise, Index max_rank) {
  const Index cols = std::ssize(noise);
  Matrix r(a.rows(), cols);
  for (Index j = 0; j < cols; ++j) axpy(1 / noise[j], a.column(j), r.column(j));
  std::vector<Index> order(cols);
  std::iota(order.begin(), order.end(), 0);
  Index rank = pivoted_qr(r, order, std::min({max_rank, r.rows(), cols}));
  while (rank > 0 && last_pivot_is_noise(r, rank)) --rank;

  ColumnBasis result{{order.begin(), order.begin() + rank},
                     {order.begin() + rank, order.end()},
                     Matrix(rank, cols - rank),
                     {order.begin() + rank, order.end()}};
  if (rank == cols) return result;
  const Vector sensitivity = sensitivities(r, rank);
  const auto express = [&](Range chunk) {
    std::vector<char> significant(rank);
    for (Index j = chunk.begin; j < chunk.end; ++j) {
      const auto coef = result.combination.column(j);
      std::ranges::copy(r.column(rank + j).first(rank), coef.begin());
      solve_upper(r, coef);
      remove_noise(r, sensitivity, coef, significant);
      for (Index i = 0; i < rank; ++i) coef[i] *= noise[result.rest[j]] / noise[result.basis[i]];
    }
    return significant;
  };
  const std::vector<char> significant = reduce_chunks(partition_by_cost(cols - rank, rank * rank),
                                                      express, [&](auto& total, const auto& part) {
                                                        for (Index i = 0; i < rank; ++i)
                                                          total[i] = std::max(total[i], part[i]);
                                                      });
  for (Index i = 0; i < rank; ++i) {
    if (significant[i]) result.dependent.push_back(result.basis[i]);
  }
  std::ranges::sort(result.dependent);
  return result;
}

// Each exchange at least doubles the volume that the basis spans, so the loop ends.
void exchange_until_bounded(ColumnBasis& columns) {
  Matrix& b = columns.combination;
  const Partition chunks = partition_by_cost(b.cols(), b.rows());
  const Vector zeros(b.rows());
  const auto largest_of = [&](Index j) {
    return kernels().largest_error(b.column(j).data(), zeros.data(), nullptr, b.rows());
  };
  Vector largest(b.cols());
  for (Index j = 0; j < b.cols(); ++j) largest[j] = largest_of(j);
  while (!largest.empty()) {
    const Index col = std::ranges::max_element(largest) - largest.begin();
    if (largest[col] <= 2 || std::isinf(largest[col])) return;
    const Vector entering(b.column(col).begin(), b.column(col).end());
    const auto is_largest = [&](double entry) { return std::abs(entry) == largest[col]; };
    const Index row = std::ranges::find_if(entering, is_largest) - entering.begin();
    std::ranges::fill(b.column(col), 0.0);
    b(row, col) = 1;
    for_each_chunk(chunks, [&](Range chunk) {
      for (Index j = chunk.begin; j < chunk.end; ++j) {
        if (b(row, j) == 0) continue;
        const double share = b(row, j) / entering[row];
        axpy(-share, entering, b.column(j));
        b(row, j) = share;
        largest[j] = largest_of(j);
      }
    });
    std::swap(columns.basis[row], columns.rest[col]);
  }
}

}  // namespace fastfit
