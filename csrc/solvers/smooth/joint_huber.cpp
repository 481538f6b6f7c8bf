#include "solvers/smooth/joint_huber.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "model/families/family_registry.hpp"

namespace fastfit {
namespace {

// For a fixed σ this is an ordinary Huber fit with delta = epsilon·σ, and the best σ equals the
// root mean square of the clipped residuals. So it is a search for the root of excess(ln σ) =
// ln(rms / σ), which falls as σ grows.
struct ScaleTrial {
  double log_scale;
  double excess;
};

// A secant step, no longer than a factor of ten, so that each fit starts close to its answer.
double next_log_scale(const std::optional<ScaleTrial>& last, const ScaleTrial& now) {
  double slope = last ? (now.excess - last->excess) / (now.log_scale - last->log_scale) : -0.5;
  // A clear rise is the error of a fit, and no sign that the root is far.
  slope = std::isfinite(slope) && slope < 0.01 ? std::clamp(slope, -1.0, -1e-12) : -0.5;
  return now.log_scale + std::clamp(-now.excess / slope, -2.3, 2.3);
}

// The search for the root, with a bracket around it once there is one.
class ScaleSearch {
 public:
  // The excess falls no faster than ln σ grows. A bracket too narrow for that has met rounding, or
  // came from a fit that stopped short.
  bool is_too_narrow(const ScaleTrial& now) const {
    return high_ - low_ < std::abs(now.excess) / 2;
  }

  double next_scale(const ScaleTrial& now, bool sign_is_sure) {
    if (sign_is_sure) (now.excess > 0 ? low_ : high_) = now.log_scale;
    const double next = next_log_scale(last_, now);
    last_ = now;
    return std::exp(next >= low_ && next <= high_ ? next : (low_ + high_) / 2);
  }

 private:
  std::optional<ScaleTrial> last_;
  double low_ = -std::numeric_limits<double>::infinity();
  double high_ = std::numeric_limits<double>::infinity();
};

// While the same rows lie within the threshold, the fit is linear in σ. After a steep fall of σ the
// last fit would have them all outside, where the loss has no curvature, so the line is followed.
class FitsByScale {
 public:
  Vector start_at(double next, double scale, Vector x) {
    Vector start = x;
    if (next < scale / 2 && scale < last_scale_ / 2)
      axpy((next - scale) / (last_scale_ - scale), moved(last_x_, -1, x), start);
    last_scale_ = scale;
    last_x_ = std::move(x);
    return start;
  }

 private:
  double last_scale_ = 0;
  Vector last_x_;
};

// Of a fit that is tight only because σ is small. With weights from 1e-6 to 1e6, hundreds more go
// to rows that are too light to matter.
constexpr Index kMostStepsForShare = 30;

// Where most rows can be fitted exactly the best σ is zero. Rounding ends the way there.
double least_scale(const Vector& x, double z_scale) {
  return std::max(1e-11 * std::clamp(norm(x), 1e-4 * z_scale, 100 * z_scale), 1e-14 * norm(x));
}

}  // namespace

Fit search_huber_scale(const Task& unscaled, const Coordinates& coordinates, double epsilon,
                       Vector x, double scale, const Options& options,
                       const std::function<Solver(const Task&)>& solver_for) {
  Options outer = options;
  outer.stall_after = Options().stall_after;
  Progress progress(outer);
  progress.record(x, 0, 1, false);
  ScaleSearch search;
  FitsByScale fits;
  Options inner = options;
  inner.tol = std::max(options.tol, 1e-2);
  inner.max_iter = std::max<Index>(options.max_iter, 20'000);
  // Only the last fit is certified, until one turns out to need more than the solver.
  bool certify_each = false;
  bool follows_share = false;
  for (;;) {
    const auto family = make_family({"huber", {{"delta", epsilon * scale}}});
    Strength strength = unscaled.strength.times(scale);
    strength.blocks *= scale;
    const Task task = unscaled.with(*family).at(strength);
    const Solver solver = solver_for(task);
    const OwnedProblem at_scale(task, coordinates);
    elastic_net_of(*at_scale.penalty).snap(x);
    Options first = inner;
    if (follows_share && inner.tol > options.tol) first.max_iter = kMostStepsForShare;
    Result fit = solver(at_scale.problem, std::move(x), first);
    const bool exact = inner.tol == options.tol;
    const double floor = least_scale(fit.x, task.z_scale);
    const auto trial = [&] {
      return ScaleTrial{std::log(scale), std::log(fit.derivative_rms / scale)};
    };
    // How far σ is from its best, as a share of it.
    const auto scale_error = [&] {
      const ScaleTrial now = trial();
      const bool vanished = now.excess < 0 && scale <= floor;
      const bool at_rounding =
          search.is_too_narrow(now) && std::abs(now.excess) <= 1e-6 + 1e-3 * floor / scale;
      return vanished || at_rounding ? 0 : std::min(std::abs(now.excess), 1.0);
    };

    x = fit.x;
    if (certify_each || fit.stop == Stop::stalled || (exact && scale_error() <= options.tol)) {
      const double solvers_objective = fit.objective;
      const Index solvers_iterations = fit.iterations;
      Fit certified = certify(task, at_scale.problem, std::move(fit), inner, solver);
      fit = std::move(certified.result);
      if (fit.iterations > solvers_iterations) x = coordinates.from_model(certified.model);
      if (!certify_each && solvers_objective - fit.objective > 1e-9 * square(scale)) {
        certify_each = true;
        search = {};
      }
    }

    const ScaleTrial now = trial();
    const double error = scale_error();
    const double optimality = fit.stop == Stop::converged && exact
                                  ? std::max(error, std::min(fit.optimality, inner.tol))
                                  : std::max(error, fit.optimality);
    const bool running = progress.record(x, scale + 2 * fit.objective / scale, optimality,
                                         fit.stop == Stop::converged && exact);
    if (!running || (exact && error <= options.tol)) {
      Result& result = progress.result();
      if (running) result.stop = fit.stop;
      result.unproven = std::move(fit.unproven);
      return {coordinates.to_model(x), std::move(result), scale};
    }

    if (search.is_too_narrow(now) && error > 0) search = {};
    // A loose fit can get the sign of a small excess wrong.
    const double next = search.next_scale(now, error > 10 * fit.optimality || exact);
    if (now.excess >= 0 || scale > floor) {
      x = fits.start_at(next, scale, std::move(x));
      scale = next;
    }
    // As σ vanishes so does its share of the objective. What a fit leaves beyond that share takes
    // hundreds of steps to make up for later, when the loss is all but kinked.
    const double share = scale / progress.result().objective;
    follows_share = share < std::min(inner.tol, 1e-2 * error * error);
    inner.tol = std::max(options.tol, std::min({inner.tol, 1e-2 * error * error, share}));
  }
}

}  // namespace fastfit
