#include "solvers/smooth/line_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fastfit {
namespace {

// The secant of the slopes is exact for a parabola, and the crossing of the tangents for a kink.
// Past the start, a low end has kept nearly all of the start's slope. The secant would then creep,
// so the function is taken for a straight line that runs into a parabola, as Huber's loss is.
double interpolate(const Trial& low, const Trial& high, double noise) {
  const double width = high.step - low.step;
  const double turn = high.slope - low.slope;
  double share = -low.slope / turn;
  if (turn * width > 100 * noise) {
    const double crossing = (high.slope - (high.value - low.value) / width) / turn;
    const double straight = 2 * crossing - 1;
    const double bent = straight > 0 ? straight + (1 - straight) * share : crossing;
    // An exponential looks straight almost to the end, so this is no bolder than bisection.
    share = low.step > 0 ? std::min(bent, 0.5) : std::min(share, crossing);
  }
  return low.step + width * (share > 0 ? std::clamp(share, 0.01, 0.9) : 0.1);
}

// The objective and its slope at a point. At a kink it is the slope that lies ahead of the start,
// and behind any other point.
Trial trial_at(const Problem& problem, const Point& point, double step, const Vector& direction) {
  if (problem.penalty.all_blocks().size() == 0)
    return {step, point.value, dot(point.gradient, direction)};
  const auto tangent = problem.penalty.majorant(point.x);
  Trial trial{step, problem.total(point), dot(problem.gradient_under(*tangent, point), direction)};
  for (Index j = 0; j < std::ssize(direction); ++j) {
    if (direction[j] == 0) continue;
    const double side = step == 0 ? direction[j] : -direction[j];
    trial.slope += tangent->piece(j, point.x[j], side).slope * direction[j];
  }
  return trial;
}

double longest_step(const SeparablePenalty& penalty, const Vector& x, const Vector& direction) {
  double longest = INFINITY;
  for (Index j = 0; penalty.has_kinks() && j < std::ssize(x); ++j) {
    if (direction[j] == 0) continue;
    const double to_zero = penalty.l1()[j] > 0 ? -x[j] / direction[j] : 0;
    const double to_bound = penalty.bounds(j).reach(x[j], direction[j]);
    const double to_kink = to_zero >= 1 ? std::min(to_zero, to_bound) : to_bound;
    // Beyond the whole direction, a little short, so that rounding crosses no limit.
    longest = std::min(longest, std::max(0.999 * to_kink, 1.0));
  }
  return longest;
}

}  // namespace

double search_line(const Trial& start, const std::function<std::optional<Trial>(double)>& trial_at,
                   const LineLimits& limits, const std::function<void()>& keep) {
  if (!(start.slope < 0)) return 0;
  Trial low = start;
  std::optional<Trial> high;
  double step = limits.first;
  for (int tries = 0; tries < 60; ++tries) {
    const std::optional<Trial> trial = trial_at(step);
    if (!trial) break;
    // Near the optimum the value's fall is lost in rounding, but the slope still tells.
    const bool fell = trial->value <= start.value + 1e-4 * step * start.slope + limits.noise;
    if (!fell || !(trial->slope <= -limits.slope_left * start.slope)) {
      high = trial;
    } else {
      low = *trial;
      if (keep) keep();
      if (low.slope >= limits.slope_left * start.slope || step == limits.longest) break;
    }
    const double grown = step < 1 ? std::min(8 * step, 1.0) : limits.growth * step;
    step = high ? interpolate(low, *high, limits.noise) : std::min(grown, limits.longest);
  }
  return low.step;
}

std::optional<Point> line_search(const Problem& problem, const Point& from, const Vector& direction,
                                 double slope_left) {
  const SeparablePenalty& penalty = elastic_net_of(problem.penalty);
  std::optional<Point> last;
  std::optional<Point> best;
  const auto try_step = [&](double step) -> std::optional<Trial> {
    last.reset();
    last = problem.at(penalty.moved(from.x, step, direction));
    if (last->x == from.x) return std::nullopt;
    return trial_at(problem, *last, step, direction);
  };
  // A nearly singular Hessian can point absurdly far.
  const double reach = 100 * (problem.z_scale + largest_magnitude(from.x));
  const LineLimits limits{.first = std::min(1.0, reach / largest_magnitude(direction)),
                          .longest = longest_step(penalty, from.x, direction),
                          .noise = problem.noise(from),
                          .slope_left = slope_left,
                          .growth = 8};
  search_line(trial_at(problem, from, 0, direction), try_step, limits,
              [&] { best = std::move(last); });
  return best;
}

}  // namespace fastfit
