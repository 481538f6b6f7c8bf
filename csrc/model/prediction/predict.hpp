// Scores rows with a fitted linear model, each in one fused and threaded pass. All throw NonFinite.
#pragma once

#include "design/design.hpp"
#include "model/coordinates.hpp"
#include "model/families/family.hpp"

namespace fastfit {

// The scores are z = X·coef + intercept + offset, after any that the family implies.
struct Prediction {
  const Design& x;
  const LinearModel& model;
  const Family& family;
  std::optional<Column> offset = std::nullopt;

  Index width() const { return family.implied_scores() + model.coef.cols(); }
};

// The family's inverse link of z, or its logarithm: width() values a row, in row-major order.
void predict_means(const Prediction& prediction, bool logarithms, double* out);

// The first position of each row's highest score.
void predict_classes(const Prediction& prediction, Index* out);

// The same two from the first `rows` scores of a padded z. `scratch` has its shape.
void store_means(const Family& family, const Matrix& z, Index rows, bool logarithms,
                 Matrix& scratch, double* out);
void store_classes(const Matrix& z, Index rows, Matrix& scratch, Index* out);

}  // namespace fastfit
