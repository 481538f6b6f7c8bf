// The passes of an additive fit over its rows. They take heights, with any lines added in.
#pragma once

#include "model/families/family.hpp"
#include "solvers/additive/layout.hpp"

namespace fastfit::additive {

// Weighted sums over the rows.
struct RowSums {
  Lanes lanes;
  Vector grams;  // Each term's own Gram matrix, for each output, as a stencil's values.
  double loss = 0;
  double squared_gradients = 0;
  double curvatures = 0;

  void merge(const RowSums& other);
};

// Fills kStrip values with ±1, which only the key decides.
void random_signs(std::uint64_t key, double* signs);

class TermRows {
 public:
  // It keeps views of all these.
  TermRows(const Family& family, Column y, Weights weights, std::optional<Column> offset);

  const Family& family() const { return family_; }
  Index count() const { return y_.size; }
  const Weights& weights() const { return weights_; }

  // Keeps the curvatures at the first lane, whose sums are the loss's gradient. Each other lane
  // holds its heights less the simulated truth, and gets the gradient of a quadratic loss with
  // those curvatures, whose targets have the noise that they imply.
  RowSums linearize(const Layout& layout, const Lanes& heights, bool with_grams);

  // The Gram matrix of all terms, weighted by the kept curvatures, times the heights.
  Lanes product(const Layout& layout, const Lanes& heights) const;

  // The sums of more such noise, in every lane.
  Lanes noise(const Layout& layout, std::uint64_t round) const;

  // Of the first lane. `gradients` may be null, and gets rows × outputs without their weights.
  double loss(const Layout& layout, const Lanes& heights, Matrix* gradients = nullptr) const;

 private:
  struct Block;

  template <class Work>
  RowSums pass(const Layout& layout, const Lanes* heights, bool projects, bool with_grams,
               const Work& work) const;
  void evaluate(Block& block, RowSums& sums) const;
  void apply_curvatures(Block& block) const;
  void add_noise(Block& block, std::uint64_t round) const;

  const Family& family_;
  Column y_;
  Weights weights_;
  std::optional<Column> offset_;
  Matrix curvatures_;  // As the family gives them.
};

}  // namespace fastfit::additive
