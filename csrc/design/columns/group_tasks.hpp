// Shares groups of rows among the threads, however uneven they are.
#pragma once

#include <functional>

#include "design/columns/factor.hpp"
#include "design/columns/taken_values.hpp"

namespace fastfit {

// Calls visit(some groups) in parallel. Those of one call are of like size, and the largest go
// first; a large one has a call to itself, and its own passes may use the other threads.
void for_each_batch(const LevelRows& groups, const std::function<void(RowList)>& visit);

}  // namespace fastfit
