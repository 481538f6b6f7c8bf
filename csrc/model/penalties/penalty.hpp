// A penalty on a point's variables: a quadratic part, which is a diagonal ridge and any
// RidgeBlocks, plus a term for each block of variables, which may have kinks or bounds. Those
// blocks do not overlap. Each kind is a file in penalties/.
#pragma once

#include <memory>
#include <span>
#include <utility>

#include "model/coordinates.hpp"
#include "model/penalties/interval.hpp"
#include "model/penalties/ridge_blocks.hpp"

namespace fastfit {

class GroupPenalty;
class SeparablePenalty;

class Penalty {
 public:
  explicit Penalty(Vector ridge, RidgeBlocks ridge_blocks = {})
      : ridge_(std::move(ridge)), ridge_blocks_(std::move(ridge_blocks)) {}
  Penalty(const Penalty&) = default;
  Penalty(Penalty&&) = default;
  virtual ~Penalty() = default;

  // The quadratic part, which solvers count as smooth, is the sum of these two.
  const Vector& ridge() const { return ridge_; }
  const RidgeBlocks& ridge_blocks() const { return ridge_blocks_; }

  // The next methods take whole points, and read and write the variables of these blocks.
  virtual Range all_blocks() const = 0;

  // The blocks' terms, at a point within the bounds.
  virtual double block_value(Range blocks, std::span<const double> x) const = 0;

  // Moves x to the minimiser of ½‖v − x‖² + step·term(v). A step of zero only enforces the bounds.
  virtual void prox(Range blocks, double step, std::span<double> x) const = 0;

  // Adds to the smooth part's gradient a subgradient that takes it near zero, and to zero if any
  // does.
  virtual void add_subgradient(Range blocks, std::span<const double> x,
                               std::span<double> gradient) const = 0;

  // Whether a term, the diagonal ridge or a bound keeps a variable from running off from this
  // value.
  virtual bool holds_back(Index j, double x) const = 0;

  // The slope that a kinked term has along this variable alone.
  virtual double l1_weight(Index /*j*/, double /*x*/) const { return 0; }

  // Coordinate descent takes the penalties that have these two. The first is the elastic net that
  // the penalty is made from: it has the strength, the bounds and the weights at zero. The second
  // touches the penalty at x and, but for a constant, is nowhere below it.
  virtual const SeparablePenalty* elastic_net() const { return nullptr; }
  virtual std::unique_ptr<SeparablePenalty> majorant(std::span<const double> x) const;

  // The penalty itself if it is of that kind, and otherwise null.
  virtual const SeparablePenalty* separable() const { return nullptr; }
  virtual const GroupPenalty* grouped() const { return nullptr; }
  virtual bool is_convex() const { return true; }

  double kinked_value(std::span<const double> x) const { return block_value(all_blocks(), x); }

  // Of the optimality conditions: all zero at the optimum.
  Vector violations(std::span<const double> x, Vector gradient) const {
    add_subgradient(all_blocks(), x, gradient);
    return gradient;
  }

 protected:
  Vector ridge_;
  RidgeBlocks ridge_blocks_;
};

// An l1 that leaves each penalised coefficient as near zero as its bounds allow.
constexpr double kProhibitive = 1e300;

// The multipliers of the kinked terms, of the diagonal ridge, and of the ridge's blocks.
struct Strength {
  double l1;
  double l2;
  double blocks = 1;  // They belong to the model's terms, so alpha leaves them as they are.

  Strength times(double alpha) const { return {alpha * l1, alpha * l2, blocks}; }
};

struct PenaltyTraits {
  bool has_bounds = false;
  bool has_groups = false;
  bool has_ridge_blocks = false;
  bool is_concave = false;
};

// A penalty as the user states it, on the coefficients in X's own units.
class PenaltyForm {
 public:
  explicit PenaltyForm(PenaltyTraits penalty_traits = {}) : traits(penalty_traits) {}
  virtual ~PenaltyForm() = default;

  virtual std::unique_ptr<Penalty> at(Strength strength, const Coordinates& coordinates) const = 0;

  // These three are of a column of X: its ridge at l2 = 1, its entry on the diagonal of the ridge's
  // blocks, and its coefficient's bounds.
  virtual double ridge_factor(Index column) const = 0;
  virtual double block_diagonal(Index /*column*/) const { return 0; }
  virtual Interval bounds(Index /*column*/) const { return {}; }

  const PenaltyTraits traits;
};

}  // namespace fastfit
