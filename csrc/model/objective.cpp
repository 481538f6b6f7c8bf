#include "model/objective.hpp"

#include <cmath>
#include <stdexcept>

#include "model/scored_rows.hpp"

namespace fastfit {

std::unique_ptr<Curvature> Objective::curvature(std::span<const double> point, Index every,
                                                std::span<const double> ridge,
                                                std::span<const double> /*gradient*/) const {
  Matrix upper = hessian(point, every);
  const Index size = upper.cols();
  double typical = 0;
  for (Index j = 0; j < size; ++j) typical += upper(j, j) / size;
  for (Index j = 0; j < size; ++j) {
    // A column that the sample all but missed gets a typical curvature, and so a step of sane size.
    const double expected =
        typical / square(coordinates_.unit_over_deviation(j % coordinates_.stride()));
    if (every > 1 && upper(j, j) < 1e-3 * expected) upper(j, j) = expected;
    upper(j, j) += ridge[j];
  }
  return std::make_unique<DenseCurvature>(upper);
}

std::unique_ptr<ScoredRows> Objective::scored_rows() const {
  return nullptr;
}

std::vector<SparseGram> Objective::sparse_hessians(std::span<const double> /*point*/,
                                                   Range /*outputs*/, double /*imbalance*/) const {
  throw std::invalid_argument("this method needs the rows of X");
}

double Objective::imbalance(std::span<const double> violations) const {
  double largest = 0;
  for (const double violation : violations) largest = std::max(largest, std::abs(violation));
  return largest * std::sqrt(rows());
}

}  // namespace fastfit
