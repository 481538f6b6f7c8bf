#include "solvers/least_squares/leave_one_out.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "design/dense/column_design.hpp"
#include "moments/centred_table.hpp"
#include "runtime/interrupt.hpp"
#include "runtime/partition.hpp"
#include "solvers/least_squares/dual_least_squares.hpp"
#include "solvers/least_squares/level_leave_one_out.hpp"
#include "solvers/least_squares/spectrum.hpp"
#include "solvers/plan.hpp"

namespace fastfit {
namespace {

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
                    sum_chunk, add_vector);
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
  if (const Plan plan = plan_for({data, &data.x, {}}); plan.has_many_levels && !plan.has_few_rows)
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
