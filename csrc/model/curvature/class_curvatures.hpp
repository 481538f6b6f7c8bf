// A curvature for each class, as a stand-in for their joint Hessian. A move that all classes share
// changes no probability. So only the ridge resists it, and the classes' own are for the rest.
#pragma once

#include <memory>
#include <vector>

#include "model/curvature/curvature.hpp"

namespace fastfit {

class ClassCurvatures final : public Curvature {
 public:
  // Each block has its part of the ridge already.
  ClassCurvatures(std::vector<std::unique_ptr<Curvature>> blocks, std::span<const double> ridge);

  Vector multiply(std::span<const double> v) const override;
  void solve(std::span<double> v) const override;

 private:
  Vector mean_of(std::span<const double> all) const;

  template <class ToOwn, class ToShared>
  void apply(const ToOwn& to_own, const ToShared& to_shared, std::span<double> v) const;

  std::vector<std::unique_ptr<Curvature>> blocks_;
  Index classes_;
  Index stride_;
  Vector ridge_;
};

}  // namespace fastfit
