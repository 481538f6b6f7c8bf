// Solves a ridge's level equations by conjugate gradients on the rows, with no Gram matrix, for as
// long as that is the cheaper way.
#pragma once

#include <optional>

#include "model/curvature/factor_blocks.hpp"
#include "solvers/least_squares/level_equations.hpp"

namespace fastfit {

class FactorIterations {
 public:
  // Keeps a reference to the equations, which have their alpha. `weights` is padded.
  FactorIterations(const LevelEquations& equations, const Design& x, const Vector& weights,
                   double most_steps);

  // Whether the ridge settles the dependencies among levels, which the steps would be slow to find.
  static bool suit(const LevelEquations& equations);

  // Nothing where the steps gain too slowly, or those of all solves together run out.
  std::optional<Vector> solve(const Vector& g, double tolerance);

 private:
  const LevelEquations& equations_;
  FactorBlocks blocks_;
  double steps_left_;
};

}  // namespace fastfit
