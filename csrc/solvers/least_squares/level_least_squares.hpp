// Least squares with many levels: solves with the largest factor eliminated, refined on the rows.
//
// A solve cannot see a direction that changes the rows by under 1e-6 of its parts, so refining
// leaves such a direction as it is. That finds them: what refining leaves of a random vector is
// one. It is a dependency if it changes the rows by no more than rounding, and the solution of
// least norm has nothing along it. Otherwise it is weak, and each step goes to the minimum along
// it.
#pragma once

#include <optional>
#include <vector>

#include "solvers/least_squares/level_equations.hpp"

namespace fastfit {

class LevelLeastSquares {
 public:
  // Keeps a reference. The equations have their alpha.
  explicit LevelLeastSquares(LevelEquations& equations);

  // False if there were too many such directions to hold.
  bool found_all_directions() const { return found_all_; }

  // These two are meaningful with alpha = 0.
  Index rank() const;
  std::vector<Index> dependent_columns() const;

  struct Solution {
    Vector slopes;  // On the scaled columns.
    Index steps;
    double shortfall;  // If the steps did not settle, the last as a share of the target's length.
  };
  Solution solve(Index target);

 private:
  struct Weak {
    Vector direction;  // Of unit length in the equations' norm, and conjugate to the others.
    Vector image;
  };

  bool find_direction();
  void add_dependency(Vector u);
  void remove_dependencies(Vector& u) const;
  double length(const Vector& u) const;
  bool is_rounding(const Vector& u, const Vector& image) const;

  LevelEquations& equations_;
  Index cols_;
  std::optional<LevelRelations> relations_;
  std::vector<Vector> dependencies_;  // The others: orthonormal in X's own units.
  std::vector<char> is_dependent_;
  std::vector<Weak> weak_;
  bool found_all_ = true;
};

}  // namespace fastfit
