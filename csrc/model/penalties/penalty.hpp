// A penalty on a point's variables: ½·Σ ridge·x², plus a convex term for each block of variables,
// which may have kinks or bounds. Blocks do not overlap. Each kind is a file in penalties/.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "model/coordinates.hpp"

namespace fastfit {

class SeparablePenalty;

class Penalty {
 public:
  explicit Penalty(Vector ridge) : ridge_(std::move(ridge)) {}
  virtual ~Penalty() = default;

  // The penalty's second derivative in each variable. Solvers count that part as smooth.
  const Vector& ridge() const { return ridge_; }

  // The next methods take whole points, and read and write the variables of these blocks.
  virtual Range all_blocks() const = 0;

  // The blocks' terms, at a point within the bounds.
  virtual double block_value(Range blocks, std::span<const double> x) const = 0;

  // Moves x to the minimiser of ½‖v − x‖² + step·term(v). A step of zero only enforces the bounds.
  virtual void prox(Range blocks, double step, std::span<double> x) const = 0;

  // Adds to the smooth part's gradient the subgradient that takes it nearest zero.
  virtual void add_subgradient(Range blocks, std::span<const double> x,
                               std::span<double> gradient) const = 0;

  // Whether the penalty grows without bound with this variable.
  virtual bool grows_with(Index j) const = 0;

  // Null unless every block is one variable with a kink at zero, as some solvers need.
  virtual const SeparablePenalty* separable() const { return nullptr; }

  double kinked_value(std::span<const double> x) const { return block_value(all_blocks(), x); }

  // Of the optimality conditions: all zero at the optimum.
  Vector violations(std::span<const double> x, Vector gradient) const {
    add_subgradient(all_blocks(), x, gradient);
    return gradient;
  }

 protected:
  Vector ridge_;
};

// The multipliers of the blocks' terms and of the ridge.
struct Strength {
  double l1;
  double l2;

  Strength times(double alpha) const { return {alpha * l1, alpha * l2}; }
};

// A penalty as the user states it, on the coefficients in X's own units.
class PenaltyForm {
 public:
  virtual ~PenaltyForm() = default;

  virtual std::unique_ptr<Penalty> at(Strength strength, const Coordinates& coordinates) const = 0;

  // The ridge on a column of X at l2 = 1.
  virtual double ridge_factor(Index column) const = 0;
};

}  // namespace fastfit
