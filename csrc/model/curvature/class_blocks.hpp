// A stand-in for the Hessian of many classes, with each class's own block and no products between
// classes. It takes one Gram matrix a class, where the whole takes one for each pair of them.
#pragma once

#include <vector>

#include "model/curvature/curvature.hpp"

namespace fastfit {

class ClassBlocks final : public Preconditioner {
 public:
  // Upper triangles, with the ridge. `ridge` is that of one class, and all have the same.
  ClassBlocks(std::vector<Matrix> blocks, std::span<const double> ridge);

  void solve(std::span<double> v) const override;

 private:
  Vector remove_shared(std::span<double> v) const;

  std::vector<Matrix> factors_;
  Vector ridge_;
};

}  // namespace fastfit
