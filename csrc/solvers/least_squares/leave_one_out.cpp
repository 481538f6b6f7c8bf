#include "solvers/least_squares/leave_one_out.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "design/column_design.hpp"
#include "linalg/qr.hpp"
#include "linalg/svd.hpp"
#include "moments/centred_table.hpp"
#include "moments/schur_solver.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"
#include "solvers/least_squares/dual_least_squares.hpp"
#include "solvers/least_squares/level_leave_one_out.hpp"
#include "solvers/plan.hpp"

namespace fastfit {
namespace {

// The centred, weighted X is U·diag(values)·Vᵀ, up to its rank.
struct Spectrum {
  Vector values;
  Matrix along;    // Uᵀ·y for each scaled target.
  Matrix vectors;  // Row-major U of a wide X; for a tall one, what takes its scaled rows to U's.
};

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

// The same from the eigenvectors of the rows' kernel, if its rounding leaves nine digits of each
// direction beside the penalty.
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

// By a Cholesky factor at each alpha. The first is `dual`'s own, at the least alpha.
std::optional<LeaveOneOut> by_factors(const Dataset& data, const ColumnSummary& summary,
                                      DualLeastSquares& dual, const Vector& alphas,
                                      bool keep_residuals) {
  const Index count = std::ssize(alphas);
  const Index targets = data.target_count();
  LeaveOneOut result{Vector(targets * count),
                     Matrix(keep_residuals ? data.rows() : 0, targets * count)};
  const Index least = std::ranges::min_element(alphas) - alphas.begin();
  for (Index step = 0; step < count; ++step) {
    const Index a = (least + step) % count;
    if ((step > 0 && !dual.factor(alphas[a])) || dual.has_dependent_rows()) return std::nullopt;
    Matrix residuals = dual.held_out_residuals();
    for (Index t = 0; t < targets; ++t) {
      const auto own = residuals.column(t);
      scale_by(1 / summary.scaling.scale[data.target(t)], own);
      result.squares[t * count + a] = dot(own, own);
      if (keep_residuals) std::ranges::copy(own, &result.residuals(0, t * count + a));
    }
  }
  return result;
}

// How many ways the rows with weight can differ, once they are centred.
Index degrees_of_freedom(const Dataset& data) {
  Index count = 0;
  for (Index row = 0; row < data.rows(); ++row) count += !data.weights || (*data.weights)[row] > 0;
  return count - (data.centre ? 1 : 0);
}

// Each value has an error of 1e-16 of the first. Tells whether that leaves under 5 digits of a
// direction that the penalty does not hold back. `most` is the rank that the shape allows.
bool too_spread(const Vector& values, Index most, double largest_alpha) {
  if (values.empty() || most < 1) return false;
  const double least = most <= std::ssize(values) ? values[most - 1] : 0;
  return values[0] > 1e11 * std::max(least, std::sqrt(largest_alpha));
}

// Beside the features that eliminating the largest factor leaves, as with several columns of ids.
bool has_few_rows(const Dataset& data) {
  Index largest = 0;
  for (const FactorColumns& factor : data.factors)
    largest = std::max(largest, factor.columns.size());
  return data.rows() <= kMostSchurColumns && 2 * data.rows() < data.features() - largest;
}

// Whether 1 − leverage, which is `room` at each alpha, is too small to outweigh its rounding error.
// A row that counts as interpolated may be the only one of a rare level, and is then exact. But if
// even the largest alpha does not loosen the fit to it, it is far from the others or far heavier.
bool lost_in_rounding(const Vector& room, bool interpolated) {
  return interpolated ? std::ranges::max(room) < 1e-5 : std::ranges::min(room) < 1e-7;
}

// Where the fit can interpolate, every row has little room. A far or heavy row has next to no share
// even of the direction that the penalty holds back most, and rounding decides that share.
bool stands_apart(const Vector& room, const Matrix& held_back) {
  const Index last = held_back.rows() - 1;
  for (Index a = 0; last >= 0 && a < held_back.cols(); ++a) {
    if (room[a] < 1e-10 * held_back(last, a)) return true;
  }
  return false;
}

// Residual and 1 − leverage are each what no alpha changes plus what the penalty holds back. Summed
// that way they keep their digits when the fit all but interpolates.
LeaveOneOut by_spectrum(const Dataset& data, const ColumnSummary& summary, const Spectrum& spectrum,
                        const Vector& alphas, bool keep_residuals) {
  const bool wide = data.rows() <= data.x.cols();
  const double largest_alpha = std::ranges::max(alphas);
  const Index rank = std::ssize(spectrum.values);
  const Index freedom = degrees_of_freedom(data);
  const bool has_residuals = !wide && rank < freedom;
  const bool all_lost =
      too_spread(spectrum.values, std::min(freedom, data.x.cols()), largest_alpha);
  const Index count = std::ssize(alphas);
  const Index targets = std::ssize(data.targets);
  Matrix held_back(rank, count);
  for (Index a = 0; a < count; ++a) {
    for (Index k = 0; k < rank; ++k)
      held_back(k, a) = alphas[a] / (square(spectrum.values[k]) + alphas[a]);
  }
  LeaveOneOut result{{}, Matrix(keep_residuals ? data.rows() : 0, targets * count)};
  const Range cols{wide ? data.ones() / kStrip * kStrip : 0, data.width()};
  const Vector zeros(padded(data.x.cols()));

  const auto sum_chunk = [&](Range chunk) {
    Vector squares(targets * count);
    Panel panel(kPanelRows, cols.size());
    Matrix block(kPanelRows, padded(cols.size()));
    Vector u(rank);
    Vector parts(rank);
    for_each_block(chunk, kPanelRows, [&](Range rows) {
      read_centred(data, summary, rows, cols, panel, block.data(), kPanelRows);
      Matrix turned(kPanelRows, wide ? 0 : rank);
      if (!wide && rank > 0) {
        ColumnDesign::over(block.data(), kPanelRows, data.x.cols())
            .multiply({0, rows.size()}, {zeros.data()},
                      {spectrum.vectors.data(), data.x.cols(), rank},
                      {turned.data(), kPanelRows, rank}, Ahead::whole);
      }
      for (Index i = 0; i < rows.size(); ++i) {
        const Index row = rows.begin + i;
        const double weight = data.weights ? (*data.weights)[row] : 1;
        if (weight == 0) continue;
        for (Index k = 0; k < rank; ++k) u[k] = wide ? spectrum.vectors(k, row) : turned(i, k);
        const double free = 1 - dot(u, u) - (data.centre ? weight / summary.weight : 0);
        const bool interpolated = free < 1e-11;
        Vector room(count, interpolated ? 0 : free);
        for (Index k = 0; k < rank; ++k) parts[k] = square(u[k]);
        for (Index a = 0; a < count; ++a) room[a] += dot(parts, held_back.column(a));
        if (all_lost ||
            (has_residuals ? lost_in_rounding(room, interpolated) : stands_apart(room, held_back)))
          std::ranges::fill(room, std::numeric_limits<double>::quiet_NaN());
        for (Index t = 0; t < targets; ++t) {
          for (Index k = 0; k < rank; ++k) parts[k] = u[k] * spectrum.along(k, t);
          const double left = interpolated ? 0
                                           : block(i, data.target(t) - cols.begin) -
                                                 kernels().total(parts.data(), rank);
          for (Index a = 0; a < count; ++a) {
            const double residual = (left + dot(parts, held_back.column(a))) / room[a] /
                                    summary.scaling.scale[data.target(t)];
            squares[t * count + a] += square(residual);
            if (keep_residuals) result.residuals(row, t * count + a) = residual;
          }
        }
      }
      check_interrupt();
    });
    return squares;
  };
  result.squares =
      reduce_chunks(partition_by_cost(data.rows(), rank * (cols.size() + count) / 8, kPanelRows),
                    sum_chunk, [](Vector& total, const Vector& part) { axpy(1, part, total); });
  return result;
}

// Nothing where the kernel has lost too many digits.
std::optional<LeaveOneOut> by_kernel(const Dataset& data, const ColumnSummary& summary,
                                     const RowKernel& kernel, const Vector& alphas,
                                     bool keep_residuals) {
  // The eigenvectors of 1,000 rows take as long as about this many factors and their diagonals.
  constexpr Index kMostFactors = 8;
  constexpr double kLeastForNineDigits = 3e-4;
  const double least_alpha = std::ranges::min(alphas);
  DualLeastSquares dual(data, summary, kernel);
  if (kernel.trace == 0 || !dual.factor(least_alpha, kLeastForNineDigits)) return std::nullopt;
  if (std::ssize(alphas) > kMostFactors || dual.has_dependent_rows()) {
    if (const auto spectrum = spectrum_of_kernel(data, summary, kernel, dual, least_alpha))
      return by_spectrum(data, summary, *spectrum, alphas, keep_residuals);
  }
  return by_factors(data, summary, dual, alphas, keep_residuals);
}

}  // namespace

LeaveOneOut leave_one_out(const Dataset& data, const Vector& alphas, bool keep_residuals,
                          KeptRowKernel& kept) {
  if (plan_for({data, &data.x, {}}).has_many_levels && !has_few_rows(data))
    return leave_one_out_by_levels(data, alphas, keep_residuals);
  const ColumnSummary summary = summarize_columns(data);
  if (data.rows() > data.x.cols()) {
    return by_spectrum(data, summary, tall_spectrum(data, summary, std::ranges::max(alphas)),
                       alphas, keep_residuals);
  }
  const RowKernel& kernel = kept.kernel ? *kept.kernel : kept.kernel.emplace(data, summary, true);
  if (auto found = by_kernel(data, summary, kernel, alphas, keep_residuals))
    return std::move(*found);
  kept.kernel.reset();
  return by_spectrum(data, summary, wide_spectrum(data, summary), alphas, keep_residuals);
}

}  // namespace fastfit
