#include "solvers/descent/working_set.hpp"

#include <utility>

namespace fastfit {

WorkingSet::WorkingSet(const Dataset& whole_data, const Coordinates& whole,
                       std::vector<Index> columns)
    : whole_(whole),
      columns_(std::move(columns)),
      design_(whole_data.x.select(columns_)),
      data_{*design_, whole_data.targets, whole_data.weights, whole_data.centre},
      coordinates_(whole.select(columns_)) {}

Index WorkingSet::place_in_whole(Index variable) const {
  const Index j = variable % coordinates_.stride();
  return variable / coordinates_.stride() * whole_.stride() +
         (j < std::ssize(columns_) ? columns_[j] : whole_.features());
}

Vector WorkingSet::restricted(const Vector& point) const {
  Vector part(coordinates_.size());
  for (Index at = 0; at < std::ssize(part); ++at) part[at] = point[place_in_whole(at)];
  return part;
}

Vector WorkingSet::extended(const Vector& point) const {
  Vector all(whole_.size());
  for (Index at = 0; at < std::ssize(point); ++at) all[place_in_whole(at)] = point[at];
  return all;
}

}  // namespace fastfit
