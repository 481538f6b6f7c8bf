// Scores rows that each have a model of their own, in one threaded pass.
#pragma once

#include <optional>

#include "design/design.hpp"
#include "model/families/family.hpp"

namespace fastfit {

struct ModelTable {
  const double* coef;       // Models × outputs × features.
  const double* intercept;  // Models × outputs. NaN marks a model that was not fitted.
  Index outputs;
};

// Writes what predict_means() does, with the model `chosen` for each row. A row whose model is −1
// or was not fitted gets NaN. So does any other whose scores are not finite, and the result is then
// false. An intercept of −∞ stands for a class that the model lacks.
bool predict_each(const Design& x, const ModelTable& models, const std::int32_t* chosen,
                  const Family& family, const std::optional<Column>& offset, double* out);

}  // namespace fastfit
