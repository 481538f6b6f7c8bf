// Some entries of a vector.
#pragma once

#include <algorithm>
#include <vector>

#include "linalg/matrix.hpp"

namespace fastfit {

inline Vector entries_at(const Vector& all, const std::vector<Index>& places) {
  Vector part(places.size());
  std::ranges::transform(places, part.begin(), [&](Index j) { return all[j]; });
  return part;
}

}  // namespace fastfit
