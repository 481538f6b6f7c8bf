#include "solvers/additive/monotone.hpp"

#include <algorithm>

namespace fastfit::additive {

// The rows then move a tied step by under a thousandth of what they would move it alone.
Ties::Ties(std::span<const TermShape> shapes, const Layout& layout, double total_curvature)
    : shapes_(shapes),
      layout_(layout),
      stiffness_(1e3 * total_curvature),
      any_(std::ranges::any_of(
          shapes, [](const TermShape& own) { return own.outer_sign || own.inner_sign; })) {}

std::vector<Stencil> Ties::hold(const Lanes& heights, Lanes& gradient) const {
  constexpr double kStep[] = {-1, 1};
  std::vector<Stencil> penalties;
  for (Index t = 0; t < layout_.count(); ++t) {
    const Grid& grid = layout_.terms[t].grid;
    const Index width = grid.inner->size();
    for (Index k = 0; k < layout_.outputs; ++k) {
      Stencil& penalty = penalties.emplace_back(grid);
      const Index at = layout_.terms[t].at(k);
      const auto tie = [&](Index from, Index to, int sign) {
        const Index both[] = {from, to};
        if (sign * (heights(0, at + to) - heights(0, at + from)) < 0)
          penalty.add_square(stiffness_, both, kStep);
      };
      for (Index j = 0; t > 0 && j < grid.size(); ++j) {
        if (j % width > 0) tie(j - 1, j, shapes_[t - 1].inner_sign);
        if (j >= width) tie(j - width, j, shapes_[t - 1].outer_sign);
      }
      penalty.multiply(heights.column(at).data(), &gradient(0, at));
    }
  }
  return penalties;
}

}  // namespace fastfit::additive
