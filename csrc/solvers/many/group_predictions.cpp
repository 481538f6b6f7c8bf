#include "solvers/many/group_predictions.hpp"

#include <algorithm>

#include "design/columns/group_tasks.hpp"
#include "design/dense/column_design.hpp"
#include "design/passes/products.hpp"

namespace fastfit {
namespace {

// Without the intercepts, and zero for a row in no group.
Matrix scores_by_group(const Design& x, const ModelTable& models, const LevelRows& groups) {
  Matrix scores(x.rows(), models.outputs);
  const Vector no_shift(padded(x.cols()));
  for_each_batch(groups, [&](RowList batch) {
    Matrix coef;
    for (const Index group : batch) {
      const RowList rows = groups.of(group);
      if (rows.empty()) continue;
      if (coef.cols() == 0) coef = Matrix(padded(x.cols()), models.outputs);
      for (Index k = 0; k < models.outputs; ++k)
        std::copy_n(models.coef + (group * models.outputs + k) * x.cols(), x.cols(), &coef(0, k));
      const Matrix own = multiply(*x.take(rows), no_shift, coef);
      for (Index k = 0; k < models.outputs; ++k) {
        for (Index i = 0; i < std::ssize(rows); ++i) scores(rows[i], k) = own(i, k);
      }
    }
  });
  return scores;
}

}  // namespace

bool predict_groups(const Design& x, const ModelTable& models, Index count,
                    const std::int32_t* chosen, const Family& family,
                    const std::optional<Column>& offset, double* out) {
  // The choice ignores the number of rows, so that a row gets the same bits in any batch.
  if (x.cols() <= 64 + 8 * x.row_cost())
    return predict_each(x, models, chosen, family, offset, out);
  const Index outputs = models.outputs;
  const Matrix scores =
      scores_by_group(x, models, rows_by_level({chosen, nullptr, 0, count}, x.rows()));
  // The scores are the features of models that only add their intercepts.
  Matrix identities(outputs, count * outputs);
  for (Index k = 0; k < identities.cols(); ++k) identities(k % outputs, k) = 1;
  return predict_each(ColumnDesign::over(scores.data(), x.rows(), outputs),
                      {identities.data(), models.intercept, outputs}, chosen, family, offset, out);
}

}  // namespace fastfit
