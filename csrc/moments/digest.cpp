#include "moments/digest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "runtime/errors.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

double spread(const ColumnSummary& columns, Index j) {
  return std::sqrt(std::max(columns.squares[j], 0.0) / columns.weight) / columns.scaling.scale[j];
}

}  // namespace

Digest Digest::of(const Shape& shape, Moments moments) {
  Digest digest{std::move(moments), shape.epsilons(), shape.rows(), 0, shape.centre};
  digest.moments.columns.squares.resize(shape.width());
  return digest;
}

void Digest::merge(const Digest& other) {
  // The mean moves from the heavier part's, so that the step's rounding is small beside the spread.
  const bool ours_heavier = moments.columns.weight >= other.moments.columns.weight;
  const Moments& heavy = ours_heavier ? moments : other.moments;
  const Moments& light = ours_heavier ? other.moments : moments;
  const ColumnSummary& a = heavy.columns;
  const ColumnSummary& b = light.columns;
  const double share = b.weight / (a.weight + b.weight);
  const double between = a.weight * share;

  ColumnSummary sum = a;
  sum.squares[ones()] = sum.weight = a.weight + b.weight;
  Vector gap(width());  // Between the means, in the new units, as are the two parts' factors.
  Vector from_a(width());
  Vector from_b(width());
  for (Index j = 0; j < width(); ++j) {
    if (j == ones()) continue;
    const double offset = a.offset[j] / a.scaling.scale[j];
    const double distance =
        (b.scaling.shift[j] - a.scaling.shift[j]) + (b.offset[j] / b.scaling.scale[j] - offset);
    const double size = std::max({spread(a, j), spread(b, j), std::abs(distance)});
    if (!std::isfinite(size)) throw NonFinite();
    double& scale = sum.scaling.scale[j];
    if (size > 0) scale = std::ldexp(1.0, std::min(-std::ilogb(size), 1000));
    const double step = offset + distance * share;
    sum.scaling.shift[j] += step;
    sum.offset[j] = ((a.scaling.shift[j] - sum.scaling.shift[j]) + step) * scale;
    gap[j] = distance * scale;
    from_a[j] = a.squares[j] > 0 ? scale / a.scaling.scale[j] : 0;
    from_b[j] = b.squares[j] > 0 ? scale / b.scaling.scale[j] : 0;
    sum.squares[j] = from_a[j] * a.squares[j] * from_a[j] + from_b[j] * b.squares[j] * from_b[j] +
                     between * gap[j] * gap[j];
  }
  for (Index j = 0; has_cross() && j < width(); ++j) {
    for (Index i = 0; i <= j; ++i) {
      moments.cross(i, j) = from_a[i] * heavy.cross(i, j) * from_a[j] +
                            from_b[i] * light.cross(i, j) * from_b[j] + between * gap[i] * gap[j];
    }
  }
  moments.columns = std::move(sum);
  for (Index j = 0; j < ones(); ++j) epsilons[j] = std::max(epsilons[j], other.epsilons[j]);
  rows += other.rows;
  merges += other.merges + 1;
}

// Cholesky with pivoting, on X's columns alone.
Matrix Digest::reduced_rows() const {
  const Vector& squares = moments.columns.squares;
  const double rounding =
      64 * std::numeric_limits<double>::epsilon() * (4 + std::sqrt(width()) + std::sqrt(merges));
  Matrix root(padded(ones()), padded(width()));
  Vector left(ones());  // Of each column's squares, the share that no pivot explains.
  for (Index j = 0; j < ones(); ++j) left[j] = squares[j] > 0;
  for (Index k = 0; k < ones(); ++k) {
    const Index pivot = std::ranges::max_element(left) - left.begin();
    if (left[pivot] <= rounding) break;
    const auto above = root.column(pivot).first(k);
    const double length = std::sqrt(left[pivot] * squares[pivot]);
    for (Index j = 0; j < width(); ++j) {
      if (j == ones() || (j < ones() && (left[j] < -1 || !(squares[j] > 0)))) continue;
      const double product = moments.cross(std::min(j, pivot), std::max(j, pivot));
      root(k, j) = (product - dot(above, root.column(j))) / length;
      if (j < ones()) left[j] -= square(root(k, j)) / squares[j];
    }
    left[pivot] = -2;  // Done.
    check_interrupt();
  }
  return root;
}

}  // namespace fastfit
