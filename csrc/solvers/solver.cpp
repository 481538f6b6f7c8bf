#include "solvers/solver.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/interrupt.hpp"
#include "solvers/observer.hpp"

namespace fastfit {

Point Problem::add_ridge(Evaluation evaluation, Vector x) const {
  Point point{std::move(evaluation), std::move(x)};
  double ridge = 0;
  for (Index j = 0; j < std::ssize(point.x); ++j) {
    const double slope = (penalty.ridge()[j] + damping) * point.x[j];
    point.gradient[j] += slope;
    ridge += slope * point.x[j];
  }
  point.value += ridge / 2 + penalty.ridge_blocks().value(point.x);
  penalty.ridge_blocks().add_product(point.x, point.gradient);
  return point;
}

Vector Problem::gradient_under(const SeparablePenalty& majorant, const Point& point) const {
  Vector gradient = point.gradient;
  for (Index j = 0; j < std::ssize(gradient); ++j) {
    if (point.x[j] != 0) gradient[j] += (majorant.ridge()[j] - penalty.ridge()[j]) * point.x[j];
  }
  return gradient;
}

Point Problem::at(Vector x) const {
  Evaluation evaluation = objective.evaluate(x, every);
  return add_ridge(std::move(evaluation), std::move(x));
}

double Problem::optimality(const Point& point) const {
  // On a broad sparse X this is the largest serial step. So a smooth penalty costs no copy, and
  // there are several maxima that do not wait for each other.
  const bool is_smooth = penalty.all_blocks().size() == 0;
  const Vector of_kinks = is_smooth ? Vector() : penalty.violations(point.x, point.gradient);
  const Vector& violations = is_smooth ? point.gradient : of_kinks;
  double maxima[kStrip] = {};
  for (Index first = 0; first < coordinates.size(); first += coordinates.stride()) {
    for (Index j = 0; j < coordinates.stride(); ++j) {
      double& maximum = maxima[j & (kStrip - 1)];
      const double violation = std::abs(violations[first + j]);
      maximum = std::max(maximum, violation * coordinates.unit_over_deviation(j));
    }
  }
  return optimality(largest_magnitude(maxima), point.derivative_rms, norm(point.x));
}

double Problem::optimality(double largest, double derivative_rms, double point_norm) const {
  // In a perfect fit the derivatives are rounding errors of the predictions, and correlate at
  // random.
  const double floor = 1e-6 * loss.curvature * point_norm;
  return largest == 0 ? 0 : largest / std::max({derivative_rms, floor, largest / 1e6});
}

double Problem::noise(const Point& point) const {
  return rounding_noise(point.value, point.derivative_rms, norm(point.x)) +
         penalty.ridge_blocks().noise(point.x);
}

double rounding_noise(double value, double derivative_rms, double point_norm) {
  return 1e-14 * (std::abs(value) + derivative_rms * point_norm);
}

double Options::optimality(double of_gradient, double prediction_error) const {
  if (!(prediction_tol > 0)) return of_gradient;
  return std::min(of_gradient, tol * (prediction_error / prediction_tol));
}

double prediction_tol_for(double tol) {
  return 30 * tol;
}

double error_after_step(double change, double rate) {
  return rate < 0.9 ? change * rate / (1 - rate) : INFINITY;
}

bool Progress::record(const Vector& x, double objective, double optimality, bool may_converge) {
  check_interrupt();
  result_.x = x;
  result_.objective = objective;
  result_.optimality = optimality;
  result_.iterations = std::ssize(result_.history);
  result_.history.push_back(objective);
  if (result_.iterations > 0) FitObserver::notify(FitEvent::iteration_done);
  result_.stop = !std::isfinite(objective)                    ? Stop::diverged
                 : may_converge && optimality <= options_.tol ? Stop::converged
                 : result_.iterations >= options_.max_iter    ? Stop::max_iter
                 : result_.iterations >= options_.stall_after ? Stop::stalled
                                                              : Stop::running;
  const bool report = options_.callback && result_.iterations > 0 && result_.stop != Stop::diverged;
  if (report && options_.callback(result_) && result_.stop != Stop::converged) {
    result_.stop = Stop::callback;
  }
  return result_.stop == Stop::running;
}

bool Progress::record(const Problem& problem, const Point& point, bool may_converge) {
  const double objective = problem.total(point);
  result_.derivative_rms = point.derivative_rms;
  result_.gradient = point.gradient;
  if (!record(point.x, objective, problem.optimality(point), may_converge)) return false;
  const Index iteration = result_.iterations;
  if (iteration == 0 || objective < best_objective_ - problem.noise(point)) {
    best_objective_ = objective;
    last_gain_ = iteration;
  }
  if (iteration == 0 || result_.optimality < 0.9 * best_optimality_) {
    best_optimality_ = result_.optimality;
    last_gain_ = iteration;
  }
  // A slow method shows its gains slowly, so the wait grows with the iterations spent.
  if (iteration - last_gain_ > std::max<Index>(20, iteration / 2) && !options_.learning_rate)
    stall();
  return result_.stop == Stop::running;
}

void Progress::stall() {
  // The objective's excess is about the square of this.
  constexpr double kRoundingLevel = 1e-6;
  const bool close = result_.optimality <= std::max(options_.tol, kRoundingLevel);
  result_.stop = close ? Stop::converged : Stop::stalled;
}

Result continued(Result earlier, Result later) {
  earlier.history.insert(earlier.history.end(), later.history.begin() + 1, later.history.end());
  later.history = std::move(earlier.history);
  later.iterations += earlier.iterations;
  return later;
}

Options reporting_in(const Coordinates& reported, const Options& options,
                     std::function<const Coordinates&()> own) {
  Options changed = options;
  changed.stall_after = Options().stall_after;
  changed.prediction_tol = 0;  // Its test knows only the reported coordinates.
  if (!options.callback) return changed;
  changed.callback = [&reported, &options, own = std::move(own)](Result so_far) {
    so_far.x = reported.from_other(own(), so_far.x);
    return options.callback(so_far);
  };
  return changed;
}

double allowed_excess(double tol) {
  return std::max(1e-9, tol / 10);
}

double typical_curvature(const LossTraits& loss, double z_scale) {
  return loss.curvature > 0 ? loss.curvature : 1 / z_scale;
}

std::vector<Index> sorted_union(std::vector<Index> first, const std::vector<Index>& second) {
  first.insert(first.end(), second.begin(), second.end());
  std::ranges::sort(first);
  first.erase(std::ranges::unique(first).begin(), first.end());
  return first;
}

Vector moved(const Vector& x, double factor, const Vector& direction) {
  Vector result = x;
  axpy(factor, direction, result);
  return result;
}

}  // namespace fastfit
