#include "solvers/smooth/quasi_newton.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "model/curvature/class_blocks.hpp"
#include "solvers/smooth/line_search.hpp"

namespace fastfit {
namespace {

// The inverse Hessian as L-BFGS builds it, from a multiple of some curvature and the recent steps.
class InverseHessian {
 public:
  InverseHessian(Index memory, double scale) : memory_(memory), scale_(scale) {}

  bool has_hessian() const { return hessian_ != nullptr; }
  bool has_steps() const { return !pairs_.empty(); }
  void forget_steps() { pairs_.clear(); }

  void reset(std::unique_ptr<Preconditioner> hessian) {
    hessian_ = std::move(hessian);
    scale_ = 1;
    pairs_.clear();
  }

  void update(const Point& from, const Point& to) {
    Pair pair{moved(to.x, -1, from.x), moved(to.gradient, -1, from.gradient), 0};
    pair.product = dot(pair.step, pair.change);
    if (!(pair.product > 0)) return;
    if (!hessian_) scale_ = pair.product / dot(pair.change, pair.change);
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
    if (hessian_) hessian_->solve(d);
    scale_by(hessian_ && has_steps() ? hessian_scale() : scale_, d);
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

  // Found only when it is needed: the next step may well get a new Hessian.
  double hessian_scale() const {
    const Pair& newest = pairs_.front();
    Vector solved = newest.change;
    hessian_->solve(solved);
    return newest.product / dot(newest.change, solved);
  }

  Index memory_;
  double scale_;
  std::unique_ptr<Preconditioner> hessian_;  // Null for the identity.
  std::deque<Pair> pairs_;                   // Newest first.
};

CurvatureCost cost_of(CurvatureSource source, const Objective& objective, Index every) {
  if (source == CurvatureSource::class_blocks) return {objective.output_blocks_cost(every)};
  return objective.curvature_cost(every);
}

// A Hessian of up to four times the least sample saves a pass in six on 8 to 100 columns, so it is
// taken where it costs about half a pass or less.
Index hessian_interval(CurvatureSource source, const Problem& problem) {
  const Index sparsest = sampling_interval(problem.objective, problem.coordinates);
  const double passes =
      cost_of(source, problem.objective, 1).to_make / problem.objective.pass_cost(1);
  return std::clamp(static_cast<Index>(std::min(passes / 0.6, 1e9)), ceil_div(sparsest, 4),
                    sparsest);
}

// Decides when a new Hessian costs less than the passes it saves.
class HessianSchedule {
 public:
  HessianSchedule(const Problem& problem, CurvatureSource source, double tol)
      : problem_(problem),
        source_(source),
        always_(source == CurvatureSource::hessian),
        allowed_(source != CurvatureSource::last_step && source != CurvatureSource::recent_steps),
        every_(always_ ? problem.every
                       : std::max(problem.every, hessian_interval(source, problem))),
        tol_(std::max(tol, 1e-12)) {}

  bool allowed() const { return allowed_; }

  bool renews_often() const {
    return allowed_ && cost_of(source_, problem_.objective, every_).is_worth_each_step;
  }

  bool is_due(double optimality) {
    if (!allowed_) return false;
    const CurvatureCost cost = cost_of(source_, problem_.objective, every_);
    const double passes = cost.to_make / problem_.objective.pass_cost(problem_.every);
    recent_.push_back(std::log(std::max(optimality, tol_) / tol_));
    ++age_;
    if (always_) return true;
    // A step that gained a factor of 20 has changed the Hessian little.
    if (cost.is_worth_each_step) return !has_made_one_ || recent_.end()[-2] - recent_.back() < 3;
    if ((is_small() && passes < 10) || (!has_made_one_ && passes < 4)) return true;
    if (age_ < passes / 4) return false;
    const Index span = std::min<Index>(std::ssize(recent_) - 1, 5);
    const double gain = span > 0 ? (recent_.end()[-1 - span] - recent_.back()) / span : 0;
    return recent_.back() > gain * (passes + 7);
  }

  // Each sample is larger than the last, since a rare column or class may be what was missing.
  std::unique_ptr<Preconditioner> new_hessian(const Point& point) {
    const Index every = every_;
    every_ = std::max(problem_.every, every_ / 4);
    recent_.erase(recent_.begin(), recent_.end() - 1);
    age_ = 0;
    has_made_one_ = true;
    Vector ridge = problem_.penalty.ridge();
    for (double& entry : ridge) entry += problem_.damping;
    if (source_ != CurvatureSource::class_blocks)
      return problem_.objective.curvature(point.x, every, ridge, problem_.penalty.ridge_blocks(),
                                          point.gradient);
    std::vector<Matrix> blocks = problem_.objective.output_blocks(point.x, every);
    ridge.resize(problem_.coordinates.stride());
    const RidgeBlocks& ridge_blocks = problem_.penalty.ridge_blocks();
    for (Matrix& block : blocks) {
      complete_diagonal(block, problem_.coordinates, every, ridge);
      ridge_blocks.add_to(block);
    }
    for (Index j = 0; j < std::ssize(ridge); ++j) ridge[j] += ridge_blocks.diagonal(j);
    return std::make_unique<ClassBlocks>(std::move(blocks), ridge);
  }

  // Under a millisecond a Hessian.
  bool is_small() const {
    return cost_of(source_, problem_.objective, problem_.every).to_make < 1e6;
  }

 private:
  const Problem& problem_;
  CurvatureSource source_;
  bool always_;
  bool allowed_;
  Index every_;
  double tol_;
  Vector recent_;  // How far the optimality was from tol, in e-folds, since the last Hessian.
  Index age_ = 0;
  bool has_made_one_ = false;
};

// Estimates what a step will leave of the predictor's error, from how fast the steps shrink.
class StepSizes {
 public:
  double error_after(const Problem& problem, const Vector& step, double decrement) {
    // One step gains no more than this for certain, however well the last ones did.
    constexpr double kLeastRate = 0.01;
    // Over a longer step, which only a loose tol allows, the curvature may change.
    constexpr double kLongestStep = 1e-3;
    // The step's length misses what correlated columns add up to, and the decrement misses the rows
    // of little curvature.
    const double size =
        std::max(norm(step), std::sqrt(decrement / problem.loss.curvature)) / problem.z_scale;
    const double rate = size / std::exchange(size_, size);
    const double slowest = std::max({rate, std::exchange(rate_, rate), kLeastRate});
    return size < kLongestStep ? error_after_step(size, slowest) : INFINITY;
  }

 private:
  double size_ = 0;
  double rate_ = 0;
};

}  // namespace

// With 256 rows a feature, a sample's Hessian is off by about 1/16, and each pass gains a digit.
Index sampling_interval(const Objective& objective, const Coordinates& coordinates) {
  const Index every = objective.rows() / std::max<Index>(8192, 256 * coordinates.stride());
  return every >= 4 && objective.can_sample() ? every : 1;
}

Vector start_from_sample(CurvatureSource source, const Problem& problem, Vector start) {
  Problem sample = problem;
  sample.every = sampling_interval(problem.objective, problem.coordinates);
  if (sample.every == 1) return start;
  // A ridge worth one row keeps the optimum finite where the sample is separated.
  sample.damping = problem.loss.curvature * sample.every / problem.objective.rows();
  Options rough;
  rough.tol = 1e-3;
  rough.max_iter = 30;
  return quasi_newton(source, sample, std::move(start), rough).x;
}

Result quasi_newton(CurvatureSource source, const Problem& problem, Vector start,
                    const Options& options) {
  constexpr Index kMemory = 10;
  InverseHessian inverse(source == CurvatureSource::last_step ? 0 : kMemory,
                         1 / problem.loss.curvature);
  HessianSchedule schedule(problem, source, options.tol);
  Progress progress(options);
  Point point = problem.at(std::move(start));
  // Separated classes have one under any ridge, though the derivatives may all but vanish there.
  const bool has_minimum = problem.loss.saturates && largest_magnitude(problem.penalty.ridge()) > 0;
  // Where a step is nearly free, one more after tol is met takes the result to the last digits.
  bool took_last_step = !schedule.allowed() || !schedule.is_small();
  // The squared loss promises more digits, and its first step all but has them.
  const bool may_stop_early = took_last_step && !problem.loss.is_quadratic;
  StepSizes steps;
  for (;;) {
    const double optimality = problem.optimality(point);
    const bool within_tol = optimality <= options.tol;
    const bool renew = schedule.is_due(optimality);
    if (renew && !(within_tol && took_last_step && inverse.has_hessian())) {
      inverse.reset(nullptr);  // So that two are never held at once.
      inverse.reset(schedule.new_hessian(point));
    }
    Vector direction = inverse.direction(point.gradient);
    // A small gradient can hide a large gain where X is ill-conditioned; the Newton decrement
    // cannot.
    const double decrement = inverse.has_hessian() ? -dot(point.gradient, direction) : 0;
    const bool settled =
        decrement <= 0.1 * options.tol * std::abs(point.value) + problem.noise(point) ||
        (!has_minimum && point.derivative_rms < 1e-9 * problem.loss.curvature * norm(point.x));
    const bool last = std::ssize(progress.result().history) >= options.max_iter;
    const double error = may_stop_early && decrement > 0
                             ? steps.error_after(problem, direction, decrement)
                             : INFINITY;
    const bool is_near = !last && error < options.prediction_tol;
    if (!progress.record(problem, point, last || (settled && took_last_step && !is_near))) break;
    if (is_near && (within_tol || options.is_cheap_to_certify(progress.result()))) {
      // The last step needs no pass.
      progress.record(moved(point.x, 1, direction), point.value - decrement / 2,
                      options.optimality(optimality, error));
      break;
    }
    took_last_step |= within_tol;

    // With a million variables, each vector that the line search need not hold is 8 MB.
    progress.result().x = Vector();
    progress.result().gradient = Vector();
    if (schedule.renews_often()) inverse.forget_steps();  // The coming one is enough.
    std::optional<Point> next = line_search(problem, point, direction);
    if (!next && (inverse.has_steps() || inverse.has_hessian())) {
      inverse.forget_steps();
      direction = moved(Vector(direction.size()), -1 / problem.loss.curvature, point.gradient);
      if (!within_tol) next = line_search(problem, point, direction);
    }
    if (!next) {
      progress.result().x = std::move(point.x);
      progress.result().gradient = std::move(point.gradient);
      progress.stall();
      break;
    }
    inverse.update(point, *next);
    point = std::move(*next);
  }
  return std::move(progress.result());
}

}  // namespace fastfit
