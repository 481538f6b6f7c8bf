#include "solvers/quantile/normal_equations.hpp"

#include <utility>

namespace fastfit {

NormalEquations::NormalEquations(const PinballProgram& program, const Vector& weights,
                                 double jitter, bool at_once) {
  const Design& x = program.x();
  if (program.is_dense()) {
    dense_ = std::make_unique<DenseCurvature>(program.gram(weights), jitter);
    return;
  }
  Vector ridge(program.size());
  for (Index k = 0; k < std::ssize(program.penalised()); ++k)
    ridge[program.penalised()[k]] += weights[x.rows() + k];
  SparseGram gram = x.sparse_gram(program.coordinates().scaling(), weights);
  levels_ = std::make_unique<LevelCurvature>(program.coordinates(), std::move(gram), ridge,
                                             LevelCurvature::Accuracy{jitter, 0});
  if (at_once) levels_->factor_whole();
}

void NormalEquations::solve(std::span<double> v, double tolerance) const {
  if (dense_) return dense_->solve(v);
  levels_->solve(v, tolerance);
}

}  // namespace fastfit
