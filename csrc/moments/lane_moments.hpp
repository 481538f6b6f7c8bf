// The moments of kStrip small sets of rows at once, and their least-squares fits. The layout is in
// simd/lane_layout.hpp. The dataset has one target, and at most kMostLaneFeatures features.
#pragma once

#include <array>
#include <span>

#include "moments/moments.hpp"

namespace fastfit {

using LaneValues = std::array<double, kStrip>;

constexpr LaneValues in_every_lane(double value) {
  LaneValues values{};
  values.fill(value);
  return values;
}

constexpr LaneValues kUnscaled = in_every_lane(1);

// Beyond this, or under its inverse, a value's square times a weight can leave the range of
// float64.
constexpr double kLargestLaneValue = 1e90;

// Whether a sample shows a column that is too small throughout.
bool has_tiny_column(const Dataset& data);

// A run of rows for each lane, laid out to be added one step at a time.
class LaneRows {
 public:
  static constexpr Index kMostSteps = 64;

  explicit LaneRows(Index features);

  // Gives all lanes this many rows of no weight.
  void clear(Index steps);

  // Puts rows in a lane from `step` on. One with weight whose values are missing or too large gets
  // none, and makes the number of rows NaN.
  void read(const Dataset& data, Range rows, Index lane, Index step);

  bool has_read_large_value() const { return has_read_large_value_; }
  void scale_weights(Index step, double factor);
  const double* at(Index step) const { return values_.column(step).data(); }

 private:
  Index features_;
  Scaling unscaled_;
  Panel panel_;
  Matrix values_;
  bool has_read_large_value_ = false;
};

class LaneMoments {
 public:
  // Of no rows.
  explicit LaneMoments(LaneShape shape);

  // The doubles that one lane takes.
  static Index lane_size(LaneShape shape);

  void clear() { std::ranges::fill(values_, 0.0); }

  // These become `earlier`, with its weights times the factors, and one more row.
  void set_with_row(const LaneMoments& earlier, const LaneValues& factors, const double* row) {
    kernels().add_lane_row(shape_, {earlier.data(), factors.data()}, row, values_.data());
  }

  // The same with other moments in place of the row.
  void set_merged(const LaneMoments& earlier, const LaneValues& factors, const LaneMoments& later) {
    kernels().merge_lanes(shape_, {earlier.data(), factors.data()},
                          {later.data(), kUnscaled.data()}, values_.data());
  }

  // As if each row's `col` had gained the lane's multiple of its `other`. A multiple of NaN makes
  // it zero. Raises `cancelled` to the factor by which its squares are smaller than their terms.
  void add_to_column(Index col, LaneValues multiples, Index other, LaneValues& cancelled);

  // These become the moments of as many of the other's first columns as fit, and of its y.
  void set_leading(const LaneMoments& wider);

  void load_lane(Index lane, std::span<const double> stored);
  void store_lane(Index lane, std::span<double> stored) const;

  // From a pass over `rows` rows that have weight, into moments of one part.
  void load_lane(Index lane, const Shape& shape, const Moments& moments, Index rows);

  const LaneShape& shape() const { return shape_; }
  const double* data() const { return values_.data(); }
  double weight(Index lane) const { return entry(kLaneWeight, lane); }
  double rows(Index lane) const { return entry(kLaneRows, lane); }
  double mean(Index col, Index lane) const { return entry(kLaneMeans + col, lane); }
  double squares(Index col, Index lane) const { return entry(product_entry(col, col), lane); }

 private:
  Index product_entry(Index i, Index j) const {
    return kLaneMeans + 2 * shape_.width + i * (i + 1) / 2 + j;
  }
  double entry(Index at, Index lane) const { return values_[at * shape_.parts * kStrip + lane]; }
  double* lanes(Index at) { return &values_[at * shape_.parts * kStrip]; }
  void add_multiples(Index to, const LaneValues& multiples, Index from);

  LaneShape shape_;
  Vector values_;
};

class LaneFits {
 public:
  // Keeps a reference to the table's shape.
  LaneFits(const Shape& table, LaneShape shape);

  void solve(const LaneMoments& moments, const LaneValues& alphas) {
    kernels().solve_lanes(moments.shape(), moments.data(),
                          {alphas.data(), table_.epsilons().data()}, factor_.data(),
                          solution_.data());
  }

  double get(LaneSolutionEntry at, Index lane) const { return solution_[at * kStrip + lane]; }
  double coef(Index j, Index lane) const { return solution_[(kCoefficients + j) * kStrip + lane]; }
  double variance(Index j, Index lane) const { return coef(table_.features() + j, lane); }

  // Replaces a lane's fit by that of least norm, under the rank rule of every other fit. Only a
  // factor from moments of two parts is as good as QR's, which that needs. Returns the rank.
  Index take_least_norm(const LaneMoments& moments, Index lane, bool is_ridge);

 private:
  const Shape& table_;
  Vector factor_;
  Vector solution_;
};

}  // namespace fastfit
