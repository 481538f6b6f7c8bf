// What the iterative solvers share: the problem, options, result and stopping test.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "model/families/family.hpp"
#include "model/objectives/objective.hpp"
#include "model/penalties/separable_penalty.hpp"

namespace fastfit {

// The value and gradient are those of the smooth part: the loss and the penalty's quadratic part.
struct Point : Evaluation {
  Vector x;
};

struct Problem {
  const Objective& objective;
  const Penalty& penalty;
  const Coordinates& coordinates;
  LossTraits loss;
  double z_scale;      // The size of a large change in the predictions.
  Index every = 1;     // Above one, the problem is that of a sample of the rows.
  double damping = 0;  // Added to the ridge of every variable.

  Point at(Vector x) const;
  Point add_ridge(Evaluation evaluation, Vector x) const;

  // The gradient that a point has where a majorant of the penalty takes that penalty's place.
  Vector gradient_under(const SeparablePenalty& majorant, const Point& point) const;

  // With the penalty's kinked terms.
  double total(const Point& point) const { return point.value + penalty.kinked_value(point.x); }

  // The largest violation of the optimality conditions, as a correlation between a column and the
  // rows' loss derivatives. It has no units, and is at most about 1.
  double optimality(const Point& point) const;
  // The same, from the largest violation in units of its column's standard deviation.
  double optimality(double largest, double derivative_rms, double point_norm) const;

  // How much of a change in the value can be rounding.
  double noise(const Point& point) const;
};

double rounding_noise(double value, double derivative_rms, double point_norm);

enum class Stop : std::uint8_t {
  running,
  converged,
  max_iter,
  callback,
  stalled,
  diverged,
  nearly_dependent
};

struct Result {
  Vector x;
  Vector gradient;  // Of the smooth part: at x, or before a last step too short to evaluate.
  double objective = 0;
  double optimality = 0;
  double derivative_rms = 0;
  Index iterations = 0;
  Stop stop = Stop::running;
  Vector history;               // The objective at the start and after each iteration.
  std::vector<Index> unproven;  // Of a fit that is not converged: the columns that show it.
  bool separated = false;       // The loss has no minimum.
};

struct Options {
  double tol = 1e-8;
  Index max_iter = 1000;
  // A solver that needs more iterations than this stalls, so that another can take over.
  Index stall_after = std::numeric_limits<Index>::max();
  std::function<bool(const Result&)> callback = nullptr;  // Returns true to stop.
  std::optional<double> learning_rate = std::nullopt;     // In X's own units.
  double decay = 0;
  double momentum = 0.9;
  Index batch_size = 32;
  std::uint64_t seed = 0;
  bool accelerate = true;
  // An estimate of the predictor's error under this ends a fit, whatever its gradient. It is a root
  // mean square over the rows, as a share of the predictor's scale.
  double prediction_tol = 0;
  // Whether a fit that ends so, at this iterate, costs no more to test than one that goes on.
  std::function<bool(const Result&)> is_cheap_to_certify = nullptr;
  bool looks_for_separation = true;  // A fit that is only a step of a search need not.

  // The better of the gradient's measure and such an estimate, on the scale of `tol`.
  double optimality(double of_gradient, double prediction_error) const;
};

// It bounds a cautious estimate, so the default tol leaves errors of about 1e-7.
double prediction_tol_for(double tol);

// What is left after a step of this size, where each step shrinks the error by `rate`. Infinite if
// that is too slow to tell.
double error_after_step(double change, double rate);

using Solver = std::function<Result(const Problem&, Vector start, const Options&)>;

// Records a solver's iterates and decides when it is done.
class Progress {
 public:
  // Any `so_far` is another solver's result, whose history this one continues.
  explicit Progress(const Options& options, Result so_far = {})
      : options_(options), result_(std::move(so_far)) {}

  // Takes the start, and then each iterate. Returns whether to go on. A solver with a test of its
  // own withholds `may_converge`.
  bool record(const Vector& x, double objective, double optimality, bool may_converge = true);

  // The same, and it also stops once neither value nor optimality gets past rounding any more.
  bool record(const Problem& problem, const Point& point, bool may_converge = true);

  // No step helps. That counts as convergence where only rounding is left.
  void stall();

  Result& result() { return result_; }

 private:
  const Options& options_;
  Result result_;
  double best_objective_ = 0;
  double best_optimality_ = 0;
  Index last_gain_ = 0;
};

// Goes on from a result with another solver's, as one history.
Result continued(Result earlier, Result later);

// The options for a solver that works in other coordinates than its callback expects. `own` gives
// them as they are at each call. Keeps references.
Options reporting_in(const Coordinates& reported, const Options& options,
                     std::function<const Coordinates&()> own);

// The share of its minimum by which the objective of a converged fit may exceed it.
double allowed_excess(double tol);

// The loss's typical second derivative; for a kinked loss, its slope over the spread of y.
double typical_curvature(const LossTraits& loss, double z_scale);

// x + factor·direction.
Vector moved(const Vector& x, double factor, const Vector& direction);

// Ascending, and each once.
std::vector<Index> sorted_union(std::vector<Index> first, const std::vector<Index>& second);

}  // namespace fastfit
