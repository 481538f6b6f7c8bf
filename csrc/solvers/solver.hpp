// What the iterative solvers share: the problem, options, result and stopping test.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "model/loss.hpp"
#include "model/objective.hpp"
#include "model/penalty.hpp"

namespace fastfit {

// The value and gradient are those of the smooth part: loss and ridge term.
struct Point : Evaluation {
  Vector x;
};

struct Problem {
  const Objective& objective;
  const Penalty& penalty;
  const Coordinates& coordinates;
  LossTraits loss;
  double z_scale;   // The size of a large change in the predictions.
  Index every = 1;  // Above one, the problem is that of a sample of the rows.

  Point at(Vector x) const;
  Point add_ridge(Evaluation evaluation, Vector x) const;

  // The largest violation of the optimality conditions, as a correlation between a column and the
  // rows' loss derivatives. It has no units, and is at most about 1.
  double optimality(const Point& point) const;

  // How much of a change in the value can be rounding.
  double noise(const Point& point) const;
};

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
  double objective = 0;
  double optimality = 0;
  double derivative_rms = 0;
  Index iterations = 0;
  Stop stop = Stop::running;
  Vector history;             // The objective at the start and after each iteration.
  std::vector<Index> blamed;  // The columns that are nearly dependent.
};

struct Options {
  double tol = 1e-8;
  Index max_iter = 1000;
  std::function<bool(const Result&)> callback;  // Returns true to stop.
  std::optional<double> learning_rate;          // In X's own units.
  double decay = 0;
  double momentum = 0.9;
  Index batch_size = 32;
  std::uint64_t seed = 0;
  bool accelerate = true;
};

// Records a solver's iterates and decides when it is done.
class Progress {
 public:
  explicit Progress(const Options& options) : options_(options) {}

  // Takes the start, and then each iterate. Returns whether to go on. A solver with doubts of its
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

// Adding the same to every class's score changes no probability. Where the penalty does not settle
// that freedom either, the classes' values are made to sum to zero.
void centre_classes(const Problem& problem, Vector& x);

// x + factor·direction.
Vector moved(const Vector& x, double factor, const Vector& direction);

double largest_magnitude(std::span<const double> x);

}  // namespace fastfit
