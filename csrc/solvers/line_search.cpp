#include "solvers/line_search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace fastfit {
namespace {

struct Trial {
  double step;
  double value;
  double slope;
};

// The secant of the slopes is exact for a parabola, and the crossing of the tangents for a kink.
double interpolate(const Trial& low, const Trial& high, double noise) {
  const double width = high.step - low.step;
  const double turn = high.slope - low.slope;
  double share = -low.slope / turn;
  if (turn * width > 100 * noise) {
    share = std::min(share, (high.slope - (high.value - low.value) / width) / turn);
  }
  return low.step + width * (share > 0 ? std::clamp(share, 0.01, 0.9) : 0.1);
}

}  // namespace

std::optional<Point> line_search(const Problem& problem, const Point& from,
                                 const Vector& direction) {
  const Trial start{0, from.value, dot(from.gradient, direction)};
  if (!(start.slope < 0)) return std::nullopt;
  const double noise = problem.noise(from);
  Trial low = start;
  std::optional<Trial> high;
  std::optional<Point> best;
  // A nearly singular Hessian can point absurdly far.
  const double reach = 100 * (problem.z_scale + largest_magnitude(from.x));
  double step = std::min(1.0, reach / largest_magnitude(direction));
  for (int tries = 0; tries < 60; ++tries) {
    Point point = problem.at(moved(from.x, step, direction));
    if (point.x == from.x) break;
    const Trial trial{step, point.value, dot(point.gradient, direction)};
    // Near the optimum the value's fall is lost in rounding, but the slope still tells.
    const bool fell = trial.value <= start.value + 1e-4 * step * start.slope + noise;
    if (!fell || !(trial.slope <= -0.9 * start.slope)) {
      high = trial;
    } else if (trial.slope >= 0.9 * start.slope) {
      return point;
    } else {
      low = trial;
      best = std::move(point);
    }
    step = high ? interpolate(low, *high, noise) : 8 * step;
  }
  return best;
}

}  // namespace fastfit
