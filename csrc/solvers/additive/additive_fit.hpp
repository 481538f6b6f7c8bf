// An additive model whose every penalty is chosen by restricted maximum likelihood (REML).
//
// A step linearises the loss, solves the penalised equations and updates the strengths. That needs
// what each penalty would be if the model were true. Small models get it exactly, from a
// `DensePosterior`. Others draw seven sets of terms from the priors, give them targets with noise,
// and fit those in the lanes beside the real ones, at no further cost (García-Cortés and others
// 1992).
//
// The starts and the tolerances were chosen by held-out loss and time on the development tables of
// benchmarks/held_out_tables.py.
#pragma once

#include <functional>
#include <optional>

#include "solvers/additive/dense_posterior.hpp"
#include "solvers/additive/strengths.hpp"

namespace fastfit::additive {

struct RemlOptions {
  double tolerance;  // Of the likelihood's slopes, in standard errors.
  Index most_steps;
  double pooling;
  bool is_exact;
};

// What a fit needs of all the rows, where its own are a sample: the loss at some heights, and for
// each height the gradient and the diagonal of the Gram matrix.
struct WholeSums {
  double loss;
  Vector gradient;
  Vector diagonal;
};
using WholePass = std::function<WholeSums(const Vector& heights)>;

Layout layout_of(std::span<const TermShape> terms, Index outputs);
WholeSums whole_sums(TermRows& rows, const Layout& layout, std::span<const double> heights);

class AdditiveFit {
 public:
  // It keeps a reference to the rows. A Gaussian target should have a variance of about 1.
  AdditiveFit(TermRows& rows, std::span<const double> intercepts, bool has_dispersion);
  AdditiveFit(const AdditiveFit&) = delete;
  AdditiveFit& operator=(const AdditiveFit&) = delete;
  ~AdditiveFit() = default;

  // Those that the fit had keep their heights and strengths. The intercept is not among them.
  void set_terms(std::vector<TermShape> terms);

  // Returns the number of steps.
  Index choose_strengths(const RemlOptions& options);

  // Minimises the penalised loss at the chosen strengths, within the terms' signs. With a `pass`,
  // that is the loss of all the rows, which weigh `scale` times what the fit's own do.
  Index settle(const WholePass& pass, double scale);

  // Columns of heights whose outer products add up to their posterior covariance. They are exact
  // if `draws` is zero, and otherwise that many random ones.
  Matrix error_roots(Index draws);

  const Layout& layout() const { return layout_; }
  const TermRows& rows() const { return rows_; }
  Index dense_size() const { return DensePosterior::dense_size(layout_); }
  double dispersion() const { return dispersion_; }
  const std::vector<Prior>& priors() const { return priors_; }
  const Vector& degrees_of_freedom() const { return degrees_of_freedom_; }
  Vector heights() const;  // Each term's, for each output, with the slope of any line after them.
  Matrix gradients() const;
  // Of as many new rows, less a constant: half of Akaike's criterion.
  double expected_loss() const;

 private:
  using Sizes = std::vector<std::vector<ByLane>>;  // By term and penalty.

  Lanes draw_from_priors(std::uint64_t round) const;
  void follow_priors();
  RowSums linearize(bool with_grams);
  Lanes residual(Lanes gradient) const;
  Sizes penalty_sizes(const Lanes& x) const;
  Sizes exact_expectations(const DensePosterior& posterior) const;
  double penalty(const Lanes& x) const;
  void shorten(Lanes& step, double loss) const;
  double update_strengths(const Sizes& found, const Sizes* exact, double pooling);
  double total_freedom() const;
  double separation() const;

  TermRows& rows_;
  bool has_dispersion_;
  double total_weight_;
  double total_curvature_ = 0;
  double loss_ = 0;
  double dispersion_ = 1;
  double least_dispersion_ = 0;
  std::vector<TermShape> shapes_;
  Layout layout_;
  std::vector<Prior> priors_;
  Equations equations_;
  Lanes fits_;    // The variables.
  Lanes truths_;  // What the simulated targets were made from. The first lane is zero.
  Lanes pulls_;   // The priors' precision times the fits, before the last change of strengths.
  Vector degrees_of_freedom_;
};

}  // namespace fastfit::additive
