#include "model/families/family.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace fastfit {
namespace {

class Differenced final : public Family {
 public:
  explicit Differenced(const Family& family) : Family(family.traits), family_(family) {}

  void evaluate(const LossBlock& block) const override {
    Vector moved_z(block.z, block.z + padded(block.rows));
    Vector gradient(moved_z.size());
    // About √eps, which balances the difference's rounding with its truncation.
    for (double& z : moved_z) z += 1e-8 * (1 + std::abs(z));
    family_.evaluate({block.y, moved_z.data(), block.value, gradient.data(), block.curvature,
                      block.rows, block.stride});
    family_.evaluate(block);
    for (Index i = 0; i < block.rows; ++i)
      block.curvature[i] = (gradient[i] - block.gradient[i]) / (moved_z[i] - block.z[i]);
  }

 private:
  const Family& family_;
};

}  // namespace

double TargetSample::quantile(double level) const {
  const Index count = std::ssize(sorted);
  return sorted[std::min(static_cast<Index>(level * count), count - 1)];
}

Matrix evaluate_rows(const Family& family, std::span<const double> y, const Matrix& z) {
  const Index outputs = family.traits.outputs;
  if (z.rows() != std::ssize(y) || z.cols() != outputs)
    throw std::invalid_argument("z has the wrong shape");
  Matrix in(padded(z.rows()), 1 + outputs);
  Matrix out(in.rows(), 1 + 2 * outputs);
  std::ranges::copy(y, in.data());
  for (Index k = 0; k < outputs; ++k) std::ranges::copy(z.column(k), &in(0, 1 + k));
  family.evaluate(
      {in.data(), &in(0, 1), out.data(), &out(0, 1), &out(0, 1 + outputs), z.rows(), in.rows()});
  return out;
}

std::unique_ptr<Family> with_differenced_curvature(const Family& family) {
  return std::make_unique<Differenced>(family);
}

}  // namespace fastfit
