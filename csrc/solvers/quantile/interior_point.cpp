#include "solvers/quantile/interior_point.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// For each row, the dual variable's distances `low` and `high` from its two bounds, and the
// residual's parts: r = over − under. At the optimum low·under = high·over = 0.
class InteriorPoint {
 public:
  InteriorPoint(const PinballProgram& program, Vector start, double z_scale)
      : program_(program),
        chunks_(partition_by_cost(program.rows(), 32)),
        x_(std::move(start)),
        r_(program.residuals(x_)),
        low_(program.below),
        high_(program.above),
        under_(r_.size()),
        over_(r_.size()),
        q_(r_.size()),
        rhs_(r_.size()) {
    for (const double cost : high_) count_ += cost > 0 ? 2 : 0;
    // Every row starts about equally far from complementarity, whatever its weight.
    const double share =
        std::min(program.objective(r_), z_scale) / count_ + 1e-12 * z_scale / count_;
    for_each_row([&](Index i) {
      const double margin = share / (low_[i] + high_[i]);
      under_[i] = std::max(-r_[i], 0.0) + margin;
      over_[i] = std::max(r_[i], 0.0) + margin;
    });
  }

  const Vector& x() const { return x_; }
  double objective() const { return program_.objective(r_); }
  double gap() const { return dot(low_, under_) + dot(high_, over_); }

  double infeasibility() const {
    return largest_magnitude(program_.project(moved(low_, -1, program_.below)));
  }

  void iterate() {
    for_each_row([&](Index i) { q_[i] = 1 / (under_[i] / low_[i] + over_[i] / high_[i]); });
    const auto equations = program_.normal_equations(q_, 1e-14);
    Step step{Vector(r_.size()), Vector(r_.size()), Vector(r_.size())};
    solve(*equations, 0, step);
    const double before = gap();
    const double after =
        dot(moved(low_, step.dual, step.low), moved(under_, step.primal, step.under)) +
        dot(moved(high_, -step.dual, step.low), moved(over_, step.primal, step.over));
    solve(*equations, std::pow(after / before, 3) * before / count_, step);
    axpy(step.dual, step.low, low_);
    axpy(-step.dual, step.low, high_);
    axpy(step.primal, step.under, under_);
    axpy(step.primal, step.over, over_);
    axpy(step.primal, step.x, x_);
    axpy(-step.primal, step.fitted, r_);
  }

 private:
  struct Step {
    Vector low;
    Vector under;
    Vector over;
    Vector x = {};
    Vector fitted = {};
    double dual = 0;
    double primal = 0;
  };

  // Rows without cost take no part, and their variables stay zero.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    for_each_chunk(chunks_, [&](Range chunk) {
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        if (program_.above[i] > 0) visit(i);
      }
    });
  }

  // The Newton step towards products of `target`, corrected by the second-order terms of the step
  // that `step` holds on entry.
  void solve(const Curvature& equations, double target, Step& step) {
    for_each_row([&](Index i) {
      step.under[i] = (target - step.low[i] * step.under[i]) / low_[i];
      step.over[i] = (target + step.low[i] * step.over[i]) / high_[i];
      step.low[i] = q_[i] * (r_[i] - step.over[i] + step.under[i]);
      rhs_[i] = step.low[i] + (low_[i] - program_.below[i]);
    });
    step.x = program_.project(rhs_);
    equations.solve(step.x);
    step.fitted = program_.multiply(step.x);
    using Rates = std::pair<double, double>;  // The fastest relative falls, dual and primal.
    const auto finish_rows = [&](Range chunk) {
      Rates rates;
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        if (program_.above[i] == 0) continue;
        step.low[i] -= q_[i] * step.fitted[i];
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

  const PinballProgram& program_;
  Partition chunks_;
  Vector x_;
  Vector r_;
  Vector low_;
  Vector high_;
  Vector under_;
  Vector over_;
  Vector q_;  // The weights of the normal equations.
  Vector rhs_;
  double count_ = 0;
};

}  // namespace

Result interior_point(const PinballProgram& program, Vector start, double z_scale,
                      const Options& options) {
  InteriorPoint method(program, std::move(start), z_scale);
  Progress progress(options);
  for (;;) {
    const double objective = method.objective();
    // The floor is for perfect fits, whose objective is rounding.
    const double scale = std::max(std::min(objective, z_scale), 1e-4 * z_scale);
    const double gap = method.gap() / scale;
    // The gap bounds the error only while the dual point is feasible.
    const double optimality =
        gap > options.tol ? gap : std::max(gap, 1e-4 * method.infeasibility());
    const bool broken = !std::isfinite(objective + gap) && !progress.result().history.empty();
    if (!broken && !progress.record(method.x(), objective, optimality)) break;
    if (broken || gap < 1e-20) {
      progress.result().stop =
          progress.result().optimality < 1e-9 ? Stop::converged : Stop::stalled;
      break;
    }
    method.iterate();
  }
  return std::move(progress.result());
}

}  // namespace fastfit
