// A step that meets the Wolfe conditions, as a rule the first one tried.
#pragma once

#include <functional>
#include <optional>

#include "solvers/solver.hpp"

namespace fastfit {

// A convex function and its slope, so far along a line.
struct Trial {
  double step;
  double value;
  double slope;
};

struct LineLimits {
  double first;  // The step to try first.
  double longest;
  double noise;       // How much of a change in the value can be rounding.
  double slope_left;  // The most that may be, as a share of the start's.
  double growth;      // Of a step that was too short.
};

// Returns the step, or zero if none helps. `trial_at` gives nothing for a step too short to move.
// After each trial that is the best so far, `keep` is called.
double search_line(const Trial& start, const std::function<std::optional<Trial>(double)>& trial_at,
                   const LineLimits& limits, const std::function<void()>& keep = nullptr);

// Nothing where no step along the direction helps. The step leaves at most `slope_left` of the
// slope, or ends where a variable meets its kink beyond the whole direction.
std::optional<Point> line_search(const Problem& problem, const Point& from, const Vector& direction,
                                 double slope_left = 0.9);

}  // namespace fastfit
