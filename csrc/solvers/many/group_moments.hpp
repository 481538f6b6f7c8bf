// The moments of large groups, summed in one pass over the rows in their own order. Taking one
// shuffled group after another would fetch each cache line from memory once for each row in it.
#pragma once

#include <map>

#include "moments/moments.hpp"

namespace fastfit {

// By group. It lacks any that a pass of its own serves better, as when the groups are too many for
// their rows to share a cache, or whose scaling was badly guessed.
std::map<Index, Moments> moments_of_large_groups(const Dataset& data, const LevelRows& groups);

}  // namespace fastfit
