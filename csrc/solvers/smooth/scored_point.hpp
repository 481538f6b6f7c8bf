// A point of a smooth problem, held as an interleaved model with its rows' scores (see
// scored_rows.hpp). Every operation on it runs on all threads.
#pragma once

#include <memory>

#include "model/hessian_free/scored_rows.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

class ScoredPoint {
 public:
  // Null where the problem cannot be held so. Keeps a reference to it.
  static std::unique_ptr<ScoredPoint> of(const Problem& problem, const Vector& x);

  ScoredPoint(const Problem& problem, std::unique_ptr<ScoredRows> rows, const Vector& x);

  ScoredRows& rows() { return *rows_; }

  // In X's own units. The gradient is that for centred columns.
  const Vector& ridge() const { return ridge_; }
  const Table& model() const { return model_; }
  const Table& gradient() const { return gradient_; }

  // As a Problem has them.
  double value() const { return loss_.value + ridge_value_; }
  double optimality() const;
  double noise() const;
  Vector variables() const;

  // Sets the result's point, gradient and derivative_rms.
  void store(Result& result) const;

  // Moves to where at most `slope_left` of the direction's slope is left. Returns the step's
  // length, which is zero if none helps.
  double search(const Table& direction, double slope_left);

 private:
  void find_gradient();

  const Problem& problem_;
  const Coordinates& coordinates_;
  std::unique_ptr<ScoredRows> rows_;
  const Gather& columns_;
  Index width_;
  Vector ridge_;
  Table model_;
  Table gradient_;
  ScoredRows::Loss loss_;
  double ridge_value_ = 0;
  double largest_violation_ = 0;
  double norm_ = 0;    // Of the variables.
  Vector intercepts_;  // For centred columns.
};

}  // namespace fastfit
