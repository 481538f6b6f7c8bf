// A step that meets the Wolfe conditions, as a rule the first one tried.
#pragma once

#include <optional>

#include "solvers/solver.hpp"

namespace fastfit {

// Nothing where no step along the direction helps. The step leaves at most `slope_left` of the
// slope, or ends where a variable meets its kink beyond the whole direction.
std::optional<Point> line_search(const Problem& problem, const Point& from, const Vector& direction,
                                 double slope_left = 0.9);

}  // namespace fastfit
