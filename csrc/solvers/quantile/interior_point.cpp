#include "solvers/quantile/interior_point.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fastfit {

// The floor is for perfect fits, whose objective is rounding.
double gap_scale(double objective, double z_scale) {
  return std::max(std::min(objective, z_scale), 1e-4 * z_scale);
}

// Rows without cost take no part, and their variables stay zero.
template <class Visit>
void InteriorPoint::for_each_row(const Visit& visit) const {
  for_each_chunk(chunks_, [&](Range chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      if (program_.above[i] > 0) visit(i);
    }
  });
}

template <class Term>
double InteriorPoint::sum_rows(const Term& term) const {
  const auto sum_chunk = [&](Range chunk) {
    double total = 0;
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      if (program_.above[i] > 0) total += term(i);
    }
    return total;
  };
  return reduce_chunks(chunks_, sum_chunk, [](double& total, double part) { total += part; });
}

InteriorPoint::InteriorPoint(const PinballProgram& program, Vector start, double z_scale,
                             Unknowns unknowns)
    : program_(program),
      z_scale_(z_scale),
      unknowns_(unknowns),
      chunks_(partition_by_cost(program.rows(), 32)),
      x_(std::move(start)),
      r_(program.residuals(x_)),
      low_(program.below),
      high_(program.above),
      under_(r_.size()),
      over_(r_.size()),
      q_(r_.size()),
      rhs_(r_.size()),
      step_{Vector(r_.size()), Vector(r_.size()), Vector(r_.size())} {
  // A bound's dual starts in the middle of its range, as zero is an end of that.
  for (Index i = program.data_rows(); i < program.rows(); ++i)
    low_[i] = high_[i] = (low_[i] + high_[i]) / 2;
  for (const double cost : high_) count_ += cost > 0 ? 2 : 0;
  // Every row starts about equally far from complementarity, whatever its weight.
  const double share = std::min(program.objective(r_), z_scale) / count_ + 1e-12 * z_scale / count_;
  for_each_row([&](Index i) {
    const double margin = share / (low_[i] + high_[i]);
    under_[i] = std::max(-r_[i], 0.0) + margin;
    over_[i] = std::max(r_[i], 0.0) + margin;
  });
  gap_ = dot(low_, under_) + dot(high_, over_);
}

Vector InteriorPoint::dual() const {
  Vector a = whole_dual();
  a.resize(program_.data_rows());
  return a;
}

// The predictor aims at products of zero. The corrector aims at `target`, less the second-order
// terms of the predictor, which `step` holds on entry. Returns the change in the row's fit that
// would leave its dual as it is.
inline double InteriorPoint::aim(Index i, double target, Step& step) const {
  step.under[i] = step.corrects ? (target - step.low[i] * step.under[i]) / low_[i] : 0;
  step.over[i] = step.corrects ? (target + step.low[i] * step.over[i]) / high_[i] : 0;
  return r_[i] - step.over[i] + step.under[i];
}

void InteriorPoint::solve_for_variables(const NormalEquations& equations, double target,
                                        Step& step) {
  for_each_row([&](Index i) {
    step.low[i] = q_[i] * aim(i, target, step);
    rhs_[i] = step.low[i] + (low_[i] - program_.below[i]);
  });
  step.x = program_.project(rhs_);
  // With 1e-3, fits take up to a third more steps. What a solve leaves is infeasibility in the
  // dual.
  constexpr double kTolerance = 1e-5;
  equations.solve(step.x, kTolerance);
  step.fitted = program_.multiply(step.x);
  for_each_row([&](Index i) { step.low[i] -= q_[i] * step.fitted[i]; });
  if (step.corrects && !equations.has_dense_factor()) restore_feasibility(equations, step);
}

// Where many rows tie, their huge weights can hide a residual from an iterative solve's own test.
void InteriorPoint::restore_feasibility(const NormalEquations& equations, Step& step) {
  // Of a standardised gradient. With 2e-7 left at the end, a fit to ratings did not converge.
  const double allowed = std::max(1e-8, 1e-5 * gap_ / z_scale_);
  for (int round = 0; round < 3; ++round) {
    for_each_row([&](Index i) { rhs_[i] = step.low[i] + (low_[i] - program_.below[i]); });
    Vector change = program_.project(rhs_);
    if (!(largest_magnitude(change) > allowed)) return;
    equations.solve(change, 1e-3);
    const Vector fitted = program_.multiply(change);
    axpy(1, change, step.x);
    for_each_row([&](Index i) {
      step.fitted[i] += fitted[i];
      step.low[i] -= q_[i] * fitted[i];
    });
  }
}

void InteriorPoint::solve_for_rows(const DualEquations& equations, double target, Step& step) {
  for_each_row([&](Index i) { step.low[i] = aim(i, target, step); });
  step.x = equations.solve(whole_dual(), step.low);
  step.fitted = program_.multiply(step.x);
}

// Completes a step from its change in the dual, and finds how much of it can be taken.
void InteriorPoint::finish(Step& step) const {
  using Rates = std::pair<double, double>;  // The fastest relative falls, dual and primal.
  const auto finish_rows = [&](Range chunk) {
    Rates rates;
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      if (program_.above[i] == 0) continue;
      const double low_rate = step.low[i] / low_[i];
      const double high_rate = -step.low[i] / high_[i];
      step.under[i] -= under_[i] * (1 + low_rate);
      step.over[i] -= over_[i] * (1 + high_rate);
      rates = {std::max({rates.first, -low_rate, -high_rate}),
               std::max({rates.second, -step.under[i] / under_[i], -step.over[i] / over_[i]})};
    }
    return rates;
  };
  const Rates rates = reduce_chunks(chunks_, finish_rows, [](Rates& total, const Rates& part) {
    total = {std::max(total.first, part.first), std::max(total.second, part.second)};
  });
  constexpr double kToBoundary = 0.9995;
  step.dual = kToBoundary / std::max(rates.first, kToBoundary);
  step.primal = kToBoundary / std::max(rates.second, kToBoundary);
}

template <class Solve>
void InteriorPoint::predict_and_correct(const Solve& solve) {
  Step& step = step_;
  step.corrects = false;
  solve(0, step);
  finish(step);
  const double after = sum_rows([&](Index i) {
    const double change = step.dual * step.low[i];
    return (low_[i] + change) * (under_[i] + step.primal * step.under[i]) +
           (high_[i] - change) * (over_[i] + step.primal * step.over[i]);
  });
  step.corrects = true;
  solve(std::pow(after / gap_, 3) * gap_ / count_, step);
  finish(step);
  axpy(step.primal, step.x, x_);
  gap_ = sum_rows([&](Index i) {
    low_[i] += step.dual * step.low[i];
    high_[i] -= step.dual * step.low[i];
    under_[i] += step.primal * step.under[i];
    over_[i] += step.primal * step.over[i];
    r_[i] -= step.primal * step.fitted[i];
    return low_[i] * under_[i] + high_[i] * over_[i];
  });
}

void InteriorPoint::iterate() {
  for_each_row([&](Index i) { q_[i] = 1 / (under_[i] / low_[i] + over_[i] / high_[i]); });
  if (unknowns_ == Unknowns::variables) {
    const NormalEquations equations(program_, q_, 1e-14, needs_dense_factor_);
    predict_and_correct(
        [&](double target, Step& step) { solve_for_variables(equations, target, step); });
    needs_dense_factor_ = equations.has_dense_factor();
    return;
  }
  // A variable without a penalty is as free as a penalised one that is far from zero.
  Vector freedom(x_.size());
  const double mean_product = gap_ / count_;
  for (Index j = 0; j < program_.size(); ++j)
    freedom[j] = program_.is_free(j) ? square(z_scale_ + std::abs(x_[j])) / mean_product : 0;
  const DualEquations equations(program_, q_, std::move(freedom));
  predict_and_correct([&](double target, Step& step) { solve_for_rows(equations, target, step); });
}

Result InteriorPoint::run(const Options& options) {
  Progress progress(options);
  for (;;) {
    const double objective = program_.objective(r_);
    const double relative_gap = gap_ / gap_scale(objective, z_scale_);
    // The gap bounds the error only while the dual point is feasible.
    const double optimality =
        relative_gap > options.tol
            ? relative_gap
            : std::max(relative_gap, 1e-4 * largest_magnitude(program_.project(whole_dual())));
    const bool broken =
        !std::isfinite(objective + relative_gap) && !progress.result().history.empty();
    if (!broken && !progress.record(x_, objective, optimality)) break;
    if (broken || relative_gap < 1e-20) {
      progress.result().stop =
          progress.result().optimality < 1e-9 ? Stop::converged : Stop::stalled;
      break;
    }
    iterate();
  }
  return std::move(progress.result());
}

}  // namespace fastfit
