#include "model/objectives/objective.hpp"

#include <cmath>
#include <stdexcept>

#include "model/hessian_free/scored_rows.hpp"

namespace fastfit {

void complete_diagonal(Matrix& upper, const Coordinates& coordinates, Index every,
                       std::span<const double> ridge) {
  const Index size = upper.cols();
  double typical = 0;
  for (Index j = 0; j < size; ++j) typical += upper(j, j) / size;
  for (Index j = 0; j < size; ++j) {
    const double expected =
        typical / square(coordinates.unit_over_deviation(j % coordinates.stride()));
    if (every > 1 && upper(j, j) < 1e-3 * expected) upper(j, j) = expected;
    upper(j, j) += ridge[j];
  }
}

std::unique_ptr<Curvature> Objective::curvature(std::span<const double> point, Index every,
                                                std::span<const double> ridge,
                                                const RidgeBlocks& blocks,
                                                std::span<const double> /*gradient*/) const {
  Matrix upper = hessian(point, every);
  complete_diagonal(upper, coordinates_, every, ridge);
  blocks.add_to(upper);
  return std::make_unique<DenseCurvature>(upper);
}

std::vector<Matrix> Objective::output_blocks(std::span<const double> /*point*/,
                                             Index /*every*/) const {
  throw std::invalid_argument("this method needs the rows of X");
}

std::unique_ptr<ScoredRows> Objective::scored_rows() const {
  return nullptr;
}

std::vector<SparseGram> Objective::sparse_hessians(std::span<const double> /*point*/,
                                                   Range /*outputs*/, double /*imbalance*/) const {
  throw std::invalid_argument("this method needs the rows of X");
}

double Objective::imbalance(std::span<const double> violations) const {
  return largest_magnitude(violations) * std::sqrt(rows());
}

}  // namespace fastfit
