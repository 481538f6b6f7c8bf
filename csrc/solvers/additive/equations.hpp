// The penalised normal equations of an additive model, (Gram matrix + priors)·x = r, for lanes.
//
// The Gram matrix is never formed: conjugate gradients multiply by it from the rows. Each term's
// own block is banded, and those blocks are the preconditioner. So a step costs the same for each
// term, however many there are.
#pragma once

#include "solvers/additive/prior.hpp"
#include "solvers/additive/term_rows.hpp"

namespace fastfit::additive {

// Conjugate gradients end once the squared residual, by the preconditioner's measure, has fallen to
// a share of the first or to these amounts: for the first lane, and for the others' mean.
struct Accuracy {
  double share;
  double of_fit;
  double of_others;
  Index most_steps;
};

class Equations {
 public:
  // It keeps references to these. The intercept's prior is not used.
  Equations(const TermRows& rows, const Layout& layout, const std::vector<Prior>& priors)
      : rows_(rows), layout_(layout), priors_(priors) {}

  // What the rows' Gram matrix is multiplied by, where they are a sample.
  double scale = 1;
  // Empty, or what is added to that for each term and output.
  std::vector<Stencil> extras;

  // The factors stay, and still precondition if the terms are the same.
  void set_grams(const Vector& grams);
  const Stencil& gram(Index term, Index output) const {
    return blocks_[term * layout_.outputs + output].gram;
  }
  // It must follow any change of the Gram matrices, the extras or the priors.
  void factor();

  // From variables to heights, and from sums by height to sums by variable.
  Lanes heights(Lanes x) const;
  Lanes by_variable(Lanes sums) const;

  Lanes gram_product(const Lanes& x) const;
  void add_prior_product(const Lanes& x, Lanes& out) const;

  // Solves with each term's own block.
  Lanes solve_blocks(Lanes r) const;
  // Takes off the mean over several classes, which moves no probability.
  void centre_outputs(Lanes& x) const;
  Lanes solve(Lanes r, const Accuracy& accuracy) const;

  ByLane dots(const Lanes& x, const Lanes& y) const;

 private:
  struct Block {
    Stencil gram;
    BandFactor factor = {};
    Vector line_share = {};  // The heights that do what a unit of slope does, as far as they may.
    double line_pivot = 0;
  };

  void factor_block(Index term, Index output);
  void add_constant_moves(const Lanes& r, Lanes& z) const;
  Lanes precondition(const Lanes& r) const;

  const TermRows& rows_;
  const Layout& layout_;
  const std::vector<Prior>& priors_;
  std::vector<Block> blocks_;
  Vector constant_variances_;
};

}  // namespace fastfit::additive
