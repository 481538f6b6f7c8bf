// Predictions with a model for each group of rows, from an X of any storage.
#pragma once

#include "model/prediction/predict_each.hpp"

namespace fastfit {

// As predict_each(), which handles every cell of X. An X that stores few of them is multiplied one
// group at a time.
bool predict_groups(const Design& x, const ModelTable& models, Index count,
                    const std::int32_t* chosen, const Family& family,
                    const std::optional<Column>& offset, double* out);

}  // namespace fastfit
