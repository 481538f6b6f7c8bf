// The values that one coefficient or variable may take.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace fastfit {

struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  bool is_bounded() const { return std::isfinite(low) || std::isfinite(high); }
  double clamp(double x) const { return std::clamp(x, low, high); }

  // The end that a move of this sign heads for.
  double end(double direction) const { return direction > 0 ? high : low; }

  // The multiple of `change` that takes x there.
  double reach(double x, double change) const {
    return change == 0 ? INFINITY : std::max((end(change) - x) / change, 0.0);
  }

  // clamp() for a value whose units were changed, which may have rounded it off an end.
  double snap(double x) const {
    const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(x);
    return x <= low + rounding ? low : x >= high - rounding ? high : x;
  }
};

}  // namespace fastfit
