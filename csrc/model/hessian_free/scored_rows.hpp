// The rows of a linear model with their scores, and with how those change along a line. So the loss
// anywhere on that line costs no pass over X.
//
// A model here is an interleaved table (see gather.hpp) in X's own units: a row of coefficients for
// each column of X − shift, and then one of intercepts.
#pragma once

#include "design/compressed/gather.hpp"
#include "design/dataset.hpp"
#include "model/coordinates.hpp"
#include "model/families/family.hpp"

namespace fastfit {

using Table = Buffer<double>;

class ScoredRows {
 public:
  // Keeps references. X can gather, and the dataset's targets are y and any offset.
  ScoredRows(const Dataset& data, const Coordinates& coordinates, const Family& family);

  const Design& design() const { return data_.x; }
  const Gathers& x() const { return x_; }

  // Starts the line at this model, with no direction. One without slopes costs no product.
  void start_at(const Table& model);

  struct Aim {
    double largest_change;  // Of a score, in a whole step.
    double slope;           // By the derivatives of the last loss_at().
  };
  Aim aim_along(const Table& direction) { return aim_along(direction, true); }

  // Moves the line's start so far along it.
  void advance(double step);

  // Root mean squares of the scores' changes: in the last advance(), and summed over all of them.
  double last_change() const { return last_change_; }
  double travel() const { return travel_; }
  // That of the scores about their mean, after the last advance().
  double spread() const { return spread_; }

  // Weighted means over the rows.
  struct Loss {
    double value;
    double slope;
    double derivative_rms;
    Vector derivatives;  // For each output.
  };
  Loss loss_at(double step);

  // Those of the last loss_at(), with each row's share of the weight.
  const double* derivatives() const { return derivatives_.data(); }
  CurvedRows curvatures(Range rows) const;

  // Until the next loss_at(), each row's curvature H becomes (H⁻¹ + slack)⁻¹. That is what is left
  // of it if the row has variables of its own, whose penalty for moving its scores by z is
  // ½·z²/slack.
  void relax_curvatures(const Buffer<double>& slacks);

  // A table of the rows, which is free between advance() and aim_along().
  double* spare_table() { return changes_.data(); }

 private:
  Aim aim_along(const Table& direction, bool has_slopes);
  double slope_in(Range rows) const;
  void add_losses(const Gather::Block& block, double step);

  const Dataset& data_;
  const Family& family_;
  Gathers x_;
  Index width_;
  Buffer<double> targets_;
  Buffer<double> shares_;
  Table scores_;
  Table changes_;
  Table derivatives_;
  Table curvatures_;
  Buffer<double> class_weights_;  // As CurvedRows has them, for several outputs.
  double last_change_ = 0;
  double travel_ = 0;
  double spread_ = 0;
};

}  // namespace fastfit
