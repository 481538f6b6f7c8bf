// A problem restricted to some of its columns, with the maps between the two sets of variables.
#pragma once

#include <memory>
#include <vector>

#include "model/coordinates.hpp"

namespace fastfit {

class WorkingSet {
 public:
  // `columns` ascend. Keeps a reference to `whole`.
  WorkingSet(const Dataset& whole_data, const Coordinates& whole, std::vector<Index> columns);

  const Dataset& data() const { return data_; }
  const Coordinates& coordinates() const { return coordinates_; }

  Vector restricted(const Vector& point) const;
  Vector extended(const Vector& point) const;

 private:
  Index place_in_whole(Index variable) const;

  const Coordinates& whole_;
  std::vector<Index> columns_;
  std::unique_ptr<Design> design_;
  Dataset data_;
  Coordinates coordinates_;
};

}  // namespace fastfit
