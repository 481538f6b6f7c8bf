// A term of an additive model is a grid of heights on one axis or two. An axis is a curve's knots,
// between which a row is interpolated, or a category's levels.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "design/columns/curve.hpp"
#include "design/columns/factor.hpp"

namespace fastfit::additive {

// kStrip vectors side by side, as the rows of a matrix. The first is the fit itself, and the others
// are fits to simulated targets.
using Lanes = Matrix;
using ByLane = std::array<double, kStrip>;

class Axis {
 public:
  // The intercept's: one level, which has every row.
  Axis() = default;
  // It keeps a view of the factor.
  Axis(const Factor& factor, Index rows);
  // Some of a curve's knots. `places` has the position among those of each of the curve's own.
  Axis(const Curve& curve, Index rows, std::span<const double> places);

  Index size() const { return size_; }
  bool is_curve() const { return !positions_.empty(); }
  // Whether equal heights add a constant to every row.
  bool spans_constant() const { return spans_constant_; }

  AxisRows from(Index row) const {
    const auto at = [&](const auto* first) { return first ? first + row : nullptr; };
    return {is_curve() ? &positions_[row] : nullptr, at(codes_), at(values_), size_};
  }

 private:
  Index size_ = 1;
  Buffer<float> positions_;
  const std::int32_t* codes_ = nullptr;
  const double* values_ = nullptr;
  bool spans_constant_ = true;
};

// Heights are in the order of the outer axis, and then of the inner. If only one is a curve, it is
// the inner, which keeps the band of the term's matrices narrow.
struct Grid {
  std::shared_ptr<const Axis> outer;  // Null for a term of one column.
  std::shared_ptr<const Axis> inner;

  bool operator==(const Grid&) const = default;

  Index outer_size() const { return outer ? outer->size() : 1; }
  Index size() const { return outer_size() * inner->size(); }
  bool is_surface() const { return outer && outer->is_curve(); }
  bool spans_constant() const {
    return inner->spans_constant() && (!outer || outer->spans_constant());
  }

  // How many diagonals its Gram matrix and its penalties may have, and how far out they lie.
  Index diagonals() const { return is_surface() ? 5 : inner->is_curve() ? 3 : 1; }
  Index offset(Index diagonal) const {
    return is_surface() && diagonal > 1 ? inner->size() + diagonal - 3 : diagonal;
  }

  GridRows rows(Range rows) const {
    return {outer ? outer->from(rows.begin) : AxisRows{}, inner->from(rows.begin), rows.size()};
  }
};

// A symmetric matrix over a grid's heights, by its upper diagonals.
class Stencil {
 public:
  Stencil() = default;
  explicit Stencil(const Grid& grid);

  Index size() const { return values_.cols(); }
  Index width() const { return offsets_.back(); }
  std::span<double> values() { return values_.values(); }
  double& diagonal(Index j) { return values_(0, j); }
  double diagonal(Index j) const { return values_(0, j); }

  void add(double factor, const Stencil& other) { axpy(factor, other.values_.values(), values()); }
  // Adds weight·v·vᵀ, where v has these entries at these ascending heights.
  void add_square(double weight, std::span<const Index> heights, std::span<const double> entries);
  // out += this·x, for lanes.
  void multiply(const double* x, double* out) const;
  Vector times(std::span<const double> x) const;

  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    for (Index j = 0; j < size(); ++j) {
      for (Index d = 0; d < values_.rows() && j + offsets_[d] < size(); ++d)
        visit(j, j + offsets_[d], values_(d, j));
    }
  }

 private:
  std::vector<Index> offsets_;
  Matrix values_;
};

// L·Lᵀ of a stencil. A direction in which that is singular gets zeros.
class BandFactor {
 public:
  BandFactor() = default;
  explicit BandFactor(const Stencil& a);

  // For lanes: x ← (L·Lᵀ)⁻¹x, and x ← L⁻ᵀx.
  void solve(double* x) const { substitute(true, x); }
  void solve_root(double* x) const { substitute(false, x); }

 private:
  void substitute(bool forward, double* x) const {
    kernels().solve_band(band_.data(), band_.cols(), band_.rows() - 1, forward, x);
  }

  Matrix band_;
};

}  // namespace fastfit::additive
