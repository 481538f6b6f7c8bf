#include "solvers/diagnostics/root_newton.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "solvers/diagnostics/separation.hpp"
#include "solvers/diagnostics/weighted_root.hpp"
#include "solvers/smooth/line_search.hpp"

namespace fastfit {
namespace {

// Shares of the objective. A gain under the first is not worth a step. One under the second is
// accepted once rounding keeps it from falling.
constexpr double kNegligibleGain = 1e-14;
constexpr double kTolerableGain = 1e-7;

// How the curvature changed over a step. A row that is leaving takes the pivot that it makes down
// by √e or more, to 0.61 of what it was.
struct CurvatureChange {
  bool fell = false;
  bool rose = false;
};

CurvatureChange compare_pivots(const Vector& before, const Vector& after) {
  CurvatureChange change;
  for (Index at = 0; at < std::ssize(before); ++at) {
    change.fell |= after[at] < 0.85 * before[at];
    change.rose |= before[at] < 0.85 * after[at];
  }
  return change;
}

class RootNewton {
 public:
  RootNewton(const Task& task, Refined& fit, std::span<const Index> columns)
      : task_(task), fit_(fit), columns_(columns), point_(problem().at(fit.result.x)) {}

  const Point& point() const { return point_; }
  double objective() const { return problem().total(point_); }

  // The gain that the next step promises, as a share of the objective.
  double optimality() const { return optimality_; }

  // Finds the next step, and returns Stop::running if it is needed.
  Stop plan_step() {
    Vector x = point_.x;
    const WeightedRoot root = centred_root(task_, fit_.owned, x, columns_);
    elastic_net_of(problem().penalty).snap(x);
    point_ = problem().at(std::move(x));  // The coordinates may have changed.
    const auto majorant = problem().penalty.majorant(point_.x);
    Point from = point_;
    from.gradient = problem().gradient_under(*majorant, point_);
    step_ = root_step(root.matrix(), root.variables(point_.derivative_rms), *majorant, from);
    const Vector earlier_pivots = std::exchange(pivots_, slope_pivots());
    change_ = compare_pivots(earlier_pivots, pivots_);

    const double last_optimality = std::exchange(optimality_, step_.gain / objective_scale());
    if (!std::isfinite(optimality_)) return Stop::stalled;
    const bool slowed = optimality_ > last_optimality / 4;
    idle_ = slowed && !change_.fell && !gained_ ? idle_ + 1 : 0;
    settling_ = optimality_ <= kNegligibleGain || (optimality_ <= kTolerableGain && slowed);
    // A row right at Huber's threshold can go in and out for ever.
    rises_ = settling_ ? rises_ + change_.rose : 0;
    const bool steady = took_whole_step_ && !change_.fell && (!change_.rose || rises_ > 2);
    if ((settling_ && steady) || is_perfect_fit()) return Stop::converged;
    return idle_ > 10 ? without_progress() : Stop::running;
  }

  // Whether the rows that are still moving have nothing left to give.
  bool only_saturated_rows_move() const {
    return change_.fell && step_.gain * problem().objective.rows() <= 1e-9 * task_.loss.size;
  }

  // Returns Stop::running if it moved.
  Stop take_step() {
    const Vector whole = elastic_net_of(problem().penalty).moved(point_.x, 1, step_.direction);
    const double before = objective();
    const double noise = problem().noise(point_);
    // Going on until the slope is a tenth passes a leaving row in a few steps, and not one for each
    // e-fold of its distance.
    constexpr double kSlopeLeft = 0.1;
    std::optional<Point> next;
    const bool search_first = !settling_ || change_.fell;
    if (search_first) next = line_search(problem(), point_, step_.direction, kSlopeLeft);
    if (!next && whole != point_.x) {
      next = problem().at(whole);
      if (!(problem().total(*next) <= before + noise)) next.reset();
    }
    if (!next && !search_first) next = line_search(problem(), point_, step_.direction, kSlopeLeft);
    if (!next) return without_progress();
    took_whole_step_ = next->x == whole;
    point_ = std::move(*next);
    gained_ = before - objective() > kNegligibleGain * objective_scale() + noise / 100;
    return Stop::running;
  }

 private:
  const Problem& problem() const { return fit_.owned->problem; }

  // In X's own units, so that they compare between coordinates. An intercept has no far rows.
  Vector slope_pivots() const {
    const Coordinates& coordinates = problem().coordinates;
    Vector pivots(coordinates.size());
    for (Index first = 0; first < coordinates.size(); first += coordinates.stride()) {
      for (const Index j : columns_)
        pivots[first + j] = step_.pivots[first + j] / coordinates.inverse_unit(j);
    }
    return pivots;
  }

  // A far y can make nearly all of a robust loss's value, and a custom loss's can be near zero by
  // chance. The derivatives show what the fit can still change.
  double objective_scale() const {
    const LossTraits& loss = problem().loss;
    const double scale =
        loss.value_is_excess ? objective() : square(point_.derivative_rms) / loss.curvature;
    return std::max(scale, std::numeric_limits<double>::min());
  }

  bool is_perfect_fit() const {
    return problem().loss.fits_exactly && point_.derivative_rms <= 1e-13 * task_.z_scale &&
           step_.gain <= square(1e-13 * task_.z_scale);
  }

  Stop without_progress() const {
    const double rounding = problem().loss.fits_exactly ? square(1e-10 * task_.z_scale) : 0;
    const bool close = optimality_ <= kTolerableGain ||
                       step_.gain <= kTolerableGain * std::abs(objective()) + rounding;
    return close ? Stop::converged : Stop::stalled;
  }

  const Task& task_;
  Refined& fit_;
  std::span<const Index> columns_;
  Point point_;
  RootStep step_;
  Vector pivots_;
  CurvatureChange change_;
  double optimality_ = std::numeric_limits<double>::infinity();
  bool settling_ = false;
  bool took_whole_step_ = false;
  bool gained_ = true;
  Index idle_ = 0;
  Index rises_ = 0;
};

}  // namespace

Refined root_newton(const Task& task, Refined from, std::span<const Index> columns,
                    const Options& options, const Coordinates& reported) {
  Refined fit = std::move(from);
  RootNewton method(task, fit, columns);
  const Options own = reporting_in(reported, options,
                                   [&]() -> const Coordinates& { return fit.owned->coordinates; });
  Progress progress(own, std::move(fit.result));
  Result& result = progress.result();
  double objective_when_tested = std::numeric_limits<double>::infinity();
  for (;;) {
    result.stop = method.plan_step();
    // The answer changes only once a far row has let the others move.
    const bool worth_testing = task.loss.saturates &&
                               method.objective() < objective_when_tested - 1e-9 * task.loss.size &&
                               (method.only_saturated_rows_move() || result.stop != Stop::running);
    if (worth_testing) {
      objective_when_tested = method.objective();
      fit.separated = separates_some_rows(task, fit.owned->problem, method.point().x, columns);
    }
    if (result.stop == Stop::running && result.iterations >= options.max_iter)
      result.stop = Stop::max_iter;
    if (result.stop != Stop::running || fit.separated) break;
    result.stop = method.take_step();
    if (result.stop != Stop::running) break;
    progress.record(method.point().x, method.objective(), method.optimality(), false);
    if (result.stop == Stop::callback) break;
  }
  if (result.stop == Stop::running) result.stop = Stop::stalled;
  result.x = method.point().x;
  result.gradient = method.point().gradient;
  result.derivative_rms = method.point().derivative_rms;
  result.history.back() = result.objective = method.objective();
  result.optimality = method.optimality();
  fit.result = std::move(result);
  return fit;
}

}  // namespace fastfit
