// What the codes of absorbed factors show. Here −1 is a level too: the reference.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "design/columns/factor.hpp"

namespace fastfit {

// Clears `kept` for the rows that tell nothing of the other terms: those alone in a level and, if
// `is_positive` is given, those of a level with no such row. Dropping one may bring on another.
// Returns how many levels of each factor are left.
std::vector<Index> drop_uninformative_rows(std::span<const Factor> factors, const bool* is_positive,
                                           std::span<bool> kept);

// Whether the kept rows of each level all have one cluster.
bool is_nested(const Factor& factor, const std::int32_t* clusters, std::span<const bool> kept);

}  // namespace fastfit
