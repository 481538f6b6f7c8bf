// Whether a loss that saturates has no minimum, because some direction only ever helps some rows.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solvers/task.hpp"

namespace fastfit {

// Those of the columns whose coefficients nothing holds back from where x has them.
std::vector<Index> unpenalised_among(const Problem& problem, const Vector& x,
                                     std::span<const Index> columns);

// Both give the columns that separate, if any do.
using Separation = std::optional<std::vector<Index>>;

// Whether x puts every row on its own side, by unpenalised coefficients alone. Scaling them up then
// lowers the loss for ever.
Separation separates_all_rows(const Problem& problem, const Vector& x, const Extremes& extremes);

// Whether some combination of the unpenalised among these columns varies only in rows that x
// predicts all but perfectly. A row that is merely far out leaves the others to settle it.
Separation separates_some_rows(const Task& task, const Problem& problem, const Vector& x,
                               std::span<const Index> columns);

}  // namespace fastfit
