// A term's penalties, which are the precision of a Gaussian prior on its variables.
//
// The variables are a grid's heights and, last, the slope of any straight line that is added to
// them. A curve is penalised for its steps and its bends, levels for their size, and a pair for its
// size and its steps along each curve. Each penalty has a strength of its own.
#pragma once

#include "solvers/additive/grid.hpp"

namespace fastfit::additive {

// Strengths of one kind may be drawn towards each other.
enum class Pool : std::uint8_t { none, lines, steps, bends };

struct Strength {
  Pool pool;
  double value = 1;  // Scaled so that it alone would leave the term a variance of about 1/value.
  double pace = 1;   // How many times its last update was taken, with the sign of that.
};

class Prior {
 public:
  // `line` has the straight line's height at each knot of a curve, or is empty.
  Prior(const Grid& grid, Vector line);

  // It must follow any change of these.
  void update();
  std::vector<Strength> strengths;

  const Vector& line() const { return line_; }
  double line_strength() const { return strengths.back().value; }
  const Stencil& precision() const { return precision_; }

  // These take the term's variables as lanes. The first adds precision·x to `out`.
  void multiply(const double* x, double* out) const;
  // Turns independent values of variance 1 into draws from the prior.
  void draw(double* x) const;
  // Adds each penalty's xᵀ·precision·x to its sums.
  void add_penalties(const double* x, std::span<ByLane> sums) const;

 private:
  Vector line_;
  std::vector<Stencil> penalties_;
  Stencil precision_;
  BandFactor root_;
};

}  // namespace fastfit::additive
