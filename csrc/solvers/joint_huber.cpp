#include "solvers/joint_huber.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "solvers/hidden_descent.hpp"

namespace fastfit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// For a fixed σ this is an ordinary Huber fit with delta = epsilon·σ, and the best σ equals the
// root mean square of the clipped residuals. So it is a search for the root of excess(ln σ) =
// ln(rms / σ), which falls as σ grows.
struct Probe {
  double log_scale;
  double excess;
};

// A secant step, no longer than a factor of ten, so that each fit starts close to its answer.
double next_log_scale(const std::optional<Probe>& last, const Probe& now) {
  double slope = last ? (now.excess - last->excess) / (now.log_scale - last->log_scale) : -0.5;
  // A clear rise is the error of a fit, and no sign that the root is far.
  slope = std::isfinite(slope) && slope < 0.01 ? std::clamp(slope, -1.0, -1e-12) : -0.5;
  return now.log_scale + std::clamp(-now.excess / slope, -2.3, 2.3);
}

}  // namespace

JointHuber fit_joint_huber(const Source& source, const Coordinates& coordinates, double epsilon,
                           double ridge, JointHuber start, double z_scale, const Options& options,
                           const SmoothSolver& solve) {
  JointHuber fit = std::move(start);
  const Vector factors(coordinates.features(), 1.0);
  Progress progress(options);
  progress.record(fit.result.x, 0, 1, false);
  std::optional<Probe> last;
  double low = -kInfinity;
  double high = kInfinity;
  double tol = std::max(options.tol, 1e-2);
  for (;;) {
    const auto loss = huber_loss(epsilon * fit.scale);
    const auto objective = source.objective(coordinates, *loss);
    const Penalty penalty({.l2 = ridge * fit.scale, .factors = factors}, coordinates);
    const Problem problem{*objective, penalty, coordinates, loss->traits, z_scale};
    Options inner = options;
    inner.tol = tol;
    inner.max_iter = std::max<Index>(options.max_iter, 1000);
    fit.result = solve(problem, std::move(fit.result.x), inner);
    const Probe now{std::log(fit.scale), std::log(fit.result.derivative_rms / fit.scale)};

    // Where most rows can be fitted exactly the best σ is zero. Rounding ends the way there.
    const double floor = 1e-11 * std::max(norm(fit.result.x), 1e-4 * z_scale);
    const bool vanished = now.excess < 0 && fit.scale <= floor;
    // The excess falls no faster than ln σ grows. A bracket too narrow for that has met rounding,
    // or came from a fit that stopped short, as on nearly dependent columns.
    const bool narrow = high - low < std::abs(now.excess) / 2;
    const bool at_rounding = narrow && std::abs(now.excess) <= 1e-6 + 1e-3 * floor / fit.scale;
    const double error = vanished || at_rounding ? 0 : std::min(std::abs(now.excess), 1.0);
    const bool exact = tol == options.tol;
    const double optimality = fit.result.stop == Stop::converged && exact
                                  ? std::max(error, std::min(fit.result.optimality, tol))
                                  : std::max(error, fit.result.optimality);
    const double value = fit.scale + 2 * fit.result.objective / fit.scale;
    const bool running = progress.record(fit.result.x, value, optimality);
    if (!running || (exact && error <= options.tol)) {
      if (running) progress.stall();
      progress.result().derivative_rms = fit.result.derivative_rms;
      check_hidden_descent(problem, source.data(), !source.digest(), options.tol,
                           progress.result());
      break;
    }

    if (narrow && !at_rounding) {
      low = -kInfinity;
      high = kInfinity;
      last.reset();
    }
    // A loose fit can get the sign of a small excess wrong.
    if (error > 10 * fit.result.optimality || exact) (now.excess > 0 ? low : high) = now.log_scale;
    const double next = next_log_scale(last, now);
    if (!vanished) fit.scale = std::exp(next >= low && next <= high ? next : (low + high) / 2);
    tol = std::max(options.tol, std::min(tol, 1e-2 * error * error));
    last = now;
  }
  return {std::move(progress.result()), fit.scale};
}

}  // namespace fastfit
