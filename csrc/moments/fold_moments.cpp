#include "moments/fold_moments.hpp"

#include <algorithm>

#include "design/passes/gram.hpp"
#include "linalg/double_double.hpp"

namespace fastfit {
namespace {

Matrix sum_without(const std::vector<Matrix>& grams, Index group) {
  Matrix total(grams[0].rows(), grams[0].cols());
  for (Index k = 0; k < std::ssize(grams); ++k) {
    if (k != group) axpy(1, grams[k].values(), total.values());
  }
  return total;
}

}  // namespace

FoldMoments::FoldMoments(const Dataset& data, const std::vector<std::span<const Index>>& groups)
    : shape_(data) {
  const auto sum_groups = [&](const Scaling& scaling) {
    scaling_ = scaling;
    grams_.clear();
    for (const auto rows : groups) grams_.push_back(gram_matrix(data, scaling, rows));
    return moments_from_gram(data, scaling, sum_without(grams_, -1));
  };
  with_checked_scaling(data, sum_groups);
}

std::optional<Moments> FoldMoments::without(Index group) const {
  Moments moments = moments_from_gram(shape_, scaling_, sum_without(grams_, group));
  const ColumnSummary& columns = moments.columns;
  for (Index j = 0; j < shape_.width(); ++j) {
    if (!(square(columns.offset[j]) * columns.weight <= 1e4 * columns.squares[j]))
      return std::nullopt;
  }
  return moments;
}

double FoldMoments::mean_squared_error(Index group, std::span<const double> coef,
                                       double intercept) const {
  // The residual is this combination of the scaled columns, in y's scaled units.
  const Index y = shape_.target(0);
  Vector combination(shape_.width());
  DoubleDouble constant{intercept};
  constant.add(-scaling_.shift[y]);
  for (Index j = 0; j < shape_.ones(); ++j) {
    combination[j] = coef[j] / scaling_.scale[j] * scaling_.scale[y];
    constant.add_product(coef[j], scaling_.shift[j]);
  }
  combination[shape_.ones()] = constant.value() * scaling_.scale[y];
  combination[y] = -1;
  const Matrix& gram = grams_[group];
  const double squares = std::max(dot(combination, symmetric_product(gram, combination)), 0.0);
  return squares / gram(shape_.ones(), shape_.ones()) / scaling_.scale[y] / scaling_.scale[y];
}

}  // namespace fastfit
