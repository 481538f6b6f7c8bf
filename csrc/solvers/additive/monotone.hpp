// Keeps terms monotone by a stiff penalty on each step that goes the wrong way (Bollaerts, Eilers
// and van Mechelen 2006). Such a penalty is banded, as the terms' own are.
#pragma once

#include "solvers/additive/layout.hpp"

namespace fastfit::additive {

class Ties {
 public:
  // It keeps references. The layout's terms are the intercept and then these shapes.
  Ties(std::span<const TermShape> shapes, const Layout& layout, double total_curvature);

  bool any() const { return any_; }

  // Returns the penalty of each term and output at the first lane, and adds its gradient.
  std::vector<Stencil> hold(const Lanes& heights, Lanes& gradient) const;

 private:
  std::span<const TermShape> shapes_;
  const Layout& layout_;
  double stiffness_;
  bool any_;
};

}  // namespace fastfit::additive
