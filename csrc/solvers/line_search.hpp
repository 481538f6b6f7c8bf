// A step that meets the Wolfe conditions, as a rule the first one tried.
#pragma once

#include <optional>

#include "solvers/solver.hpp"

namespace fastfit {

// Nothing where no step along the direction helps.
std::optional<Point> line_search(const Problem& problem, const Point& from,
                                 const Vector& direction);

}  // namespace fastfit
