#include "solvers/quasi_newton.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"
#include "solvers/line_search.hpp"

namespace fastfit {
namespace {

// The inverse Hessian as L-BFGS builds it, from a scalar or a Cholesky factor and the recent steps.
class InverseHessian {
 public:
  InverseHessian(Index memory, double scale) : memory_(memory), scale_(scale) {}

  bool has_factor() const { return factor_.rows() > 0; }
  bool has_steps() const { return !pairs_.empty(); }
  void forget_steps() { pairs_.clear(); }

  void reset(Matrix factor) {
    factor_ = std::move(factor);
    scale_ = 1;
    pairs_.clear();
  }

  void update(const Point& from, const Point& to) {
    Pair pair{moved(to.x, -1, from.x), moved(to.gradient, -1, from.gradient), 0};
    pair.product = dot(pair.step, pair.change);
    if (!(pair.product > 0)) return;
    Vector whitened = pair.change;
    if (has_factor()) solve_upper_transposed(factor_, whitened);
    scale_ = pair.product / dot(whitened, whitened);
    pairs_.push_front(std::move(pair));
    if (std::ssize(pairs_) > memory_) pairs_.pop_back();
  }

  Vector direction(Vector d) const {
    scale_by(-1, d);
    Vector shares(pairs_.size());
    for (Index i = 0; i < std::ssize(pairs_); ++i) {
      shares[i] = dot(pairs_[i].step, d) / pairs_[i].product;
      axpy(-shares[i], pairs_[i].change, d);
    }
    if (has_factor()) solve_normal(factor_, d);
    scale_by(scale_, d);
    for (Index i = std::ssize(pairs_) - 1; i >= 0; --i) {
      axpy(shares[i] - dot(pairs_[i].change, d) / pairs_[i].product, pairs_[i].step, d);
    }
    return d;
  }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double product;
  };

  Index memory_;
  double scale_;
  Matrix factor_;
  std::deque<Pair> pairs_;  // Newest first.
};

// A Hessian of up to four times the least sample saves a pass in six on 8 to 100 columns, so it is
// taken where it costs about half a pass or less.
Index hessian_interval(const Problem& problem) {
  const Index sparsest = sampling_interval(problem);
  const double price = problem.objective.hessian_cost(1) / problem.objective.pass_cost(1);
  return std::clamp(static_cast<Index>(std::min(price / 0.6, 1e9)), ceil_div(sparsest, 4),
                    sparsest);
}

// Decides when a new Hessian costs less than the passes it saves.
class HessianBudget {
 public:
  HessianBudget(const Problem& problem, Curvature curvature, double tol)
      : problem_(problem),
        always_(curvature == Curvature::hessian),
        allowed_(always_ || (curvature == Curvature::cheapest && hessian_fits(problem))),
        every_(always_ ? problem.every : std::max(problem.every, hessian_interval(problem))),
        tol_(std::max(tol, 1e-12)) {}

  bool allowed() const { return allowed_; }

  bool wants_one(double optimality) {
    if (!allowed_) return false;
    const double price =
        problem_.objective.hessian_cost(every_) / problem_.objective.pass_cost(problem_.every);
    recent_.push_back(std::log(std::max(optimality, tol_) / tol_));
    ++age_;
    if (always_ || (is_small() && price < 10) || (!bought_ && price < 4)) return true;
    if (age_ < price / 4) return false;
    const Index span = std::min<Index>(std::ssize(recent_) - 1, 5);
    const double gain = span > 0 ? (recent_.end()[-1 - span] - recent_.back()) / span : 0;
    return recent_.back() > gain * (price + 7);
  }

  // Each sample is larger than the last, since a rare column or class may be what was missing.
  Matrix buy(const Vector& x) {
    const Index every = every_;
    every_ = std::max(problem_.every, every_ / 4);
    recent_.erase(recent_.begin(), recent_.end() - 1);
    age_ = 0;
    bought_ = true;
    return hessian_factor(problem_, x, every);
  }

  // Under a millisecond a Hessian.
  bool is_small() const { return problem_.objective.hessian_cost(problem_.every) < 1e6; }

 private:
  const Problem& problem_;
  bool always_;
  bool allowed_;
  Index every_;
  double tol_;
  Vector recent_;  // How far the optimality was from tol, in e-folds, since the last Hessian.
  Index age_ = 0;
  bool bought_ = false;
};

}  // namespace

bool hessian_fits(const Problem& problem) {
  return problem.loss.has_curvature && problem.coordinates.size() <= 6000;
}

Matrix hessian_factor(const Problem& problem, const Vector& x, Index every) {
  Matrix hessian = problem.objective.hessian(x, every);
  const Index size = hessian.cols();
  double typical = 0;
  for (Index j = 0; j < size; ++j) typical += hessian(j, j) / size;
  for (Index j = 0; j < size; ++j) {
    // A column that the sample all but missed gets a typical curvature, and so a step of sane size.
    const double expected =
        typical / square(problem.coordinates.unit_over_deviation(j % problem.coordinates.stride()));
    if (every > 1 && hessian(j, j) < 1e-3 * expected) hessian(j, j) = expected;
    hessian(j, j) += problem.penalty.l2[j];
  }
  return regularized_cholesky(hessian, 1e-13);
}

// With 256 rows a feature, a sample's Hessian is off by about 1/16, and each pass gains a digit.
Index sampling_interval(const Problem& problem) {
  const Index every =
      problem.objective.rows() / std::max<Index>(8192, 256 * problem.coordinates.stride());
  return every >= 4 && problem.objective.can_sample() ? every : 1;
}

Result quasi_newton(const Problem& problem, Vector start, const Options& options,
                    Curvature curvature) {
  constexpr Index kMemory = 10;
  InverseHessian inverse(curvature == Curvature::last_step ? 0 : kMemory,
                         1 / problem.loss.curvature);
  HessianBudget budget(problem, curvature, options.tol);
  Progress progress(options);
  Point point = problem.at(std::move(start));
  // Where a step is nearly free, one more after tol is met takes the result to the last digits.
  bool polished = !budget.allowed() || !budget.is_small();
  for (;;) {
    const double optimality = problem.optimality(point);
    const bool within_tol = optimality <= options.tol;
    const bool renew = budget.wants_one(optimality);
    if (renew && !(within_tol && polished && inverse.has_factor()))
      inverse.reset(budget.buy(point.x));
    Vector direction = inverse.direction(point.gradient);
    // A small gradient can hide a large gain where X is ill-conditioned; the Newton decrement
    // cannot.
    const double decrement = inverse.has_factor() ? -dot(point.gradient, direction) : 0;
    const bool settled =
        decrement <= 0.1 * options.tol * std::abs(point.value) + problem.noise(point) ||
        point.derivative_rms < 1e-9 * problem.loss.curvature * norm(point.x);
    const bool last = std::ssize(progress.result().history) >= options.max_iter;
    if (!progress.record(problem, point, last || (settled && polished))) break;
    polished |= within_tol;

    std::optional<Point> next = line_search(problem, point, direction);
    if (!next && (inverse.has_steps() || inverse.has_factor())) {
      inverse.forget_steps();
      direction = moved(Vector(direction.size()), -1 / problem.loss.curvature, point.gradient);
      if (!within_tol) next = line_search(problem, point, direction);
    }
    if (!next) {
      progress.stall();
      break;
    }
    inverse.update(point, *next);
    point = std::move(*next);
  }
  return std::move(progress.result());
}

}  // namespace fastfit
