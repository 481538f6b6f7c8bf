// The same equations by a Cholesky factor, which also gives the posterior's covariance exactly. The
// largest term whose block is diagonal, a category's as a rule, is eliminated first.
#pragma once

#include "solvers/additive/equations.hpp"

namespace fastfit::additive {

class DensePosterior {
 public:
  // It keeps references to these.
  DensePosterior(const Equations& equations, const Layout& layout);

  // The variables that are not eliminated.
  static Index dense_size(const Layout& layout);

  // These must follow a change of the curvatures, and then of those or the priors.
  void read_gram();
  void factor();

  // Of the first lane.
  Lanes solve(const Lanes& r) const;

  // Gives vectors whose outer products add up to the inverse of the equations, kStrip at a time.
  Index root_batches() const;
  Lanes roots(Index batch) const;

 private:
  struct Entry {
    Index dense;
    double value;
  };

  Index variable(Index dense) const {
    return dense < eliminated_.begin ? dense : dense + eliminated_.size();
  }
  Lanes unit_vectors(Range dense) const;

  const Equations& equations_;
  const Layout& layout_;
  Range eliminated_;
  Matrix gram_;
  Vector level_gram_;
  std::vector<std::vector<Entry>> crossed_;  // Each eliminated level's products with the others.
  Vector level_pivots_;
  Matrix root_;
  Matrix inverse_root_;
};

}  // namespace fastfit::additive
