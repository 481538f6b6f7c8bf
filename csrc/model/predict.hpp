// Scores rows with a fitted linear model, each in one fused and threaded pass. All throw NonFinite.
// For a classifier, one output stands for two classes, with a score of zero for the first.
#pragma once

#include "design/design.hpp"
#include "model/coordinates.hpp"

namespace fastfit {

// X·coef + intercept, in row-major order.
void predict(const Design& x, const LinearModel& model, double* out);

// The softmax of each row's scores, or its logarithm, in row-major order.
void predict_probabilities(const Design& x, const LinearModel& model, bool logarithms, double* out);

// The first class with the highest score.
void predict_classes(const Design& x, const LinearModel& model, Index* out);

}  // namespace fastfit
