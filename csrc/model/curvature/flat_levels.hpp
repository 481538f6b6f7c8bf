// A level is flat if all its rows lie where a loss like Huber's is straight. Only the ridge curves
// the loss along it, up to where its first row starts to bend. Newton's step would pass that point,
// and the line search would then hold back all other levels: one step for each flat level.
#pragma once

#include <span>

#include "design/dataset.hpp"
#include "model/coordinates.hpp"
#include "model/families/family.hpp"

namespace fastfit {

inline bool has_straight_parts(const LossTraits& loss) {
  return loss.outputs == 1 && loss.of_residual && !loss.is_quadratic;
}

struct StraightRow {
  double slope;     // Of the loss, by the score.
  double distance;  // To where it starts to bend; zero if it does already.
};

// By column: 0 for a level that is flat in these rows, and otherwise 1. The largest over the parts
// of some data is the whole's. A row without weight has an infinite distance.
Vector bent_columns(const Dataset& data, std::span<const StraightRow> rows);

// Takes the flat levels' rows out of the weighted `curvatures`, and raises `ridge` so that such a
// level's step ends just past that point. `gradient` and `ridge` are by variable. The data may be a
// part, if `bent` and `gradient` are the whole's.
void stop_flat_levels(const Dataset& data, const Coordinates& coordinates,
                      std::span<const StraightRow> rows, std::span<const double> bent,
                      std::span<const double> gradient, std::span<double> curvatures,
                      std::span<double> ridge);

}  // namespace fastfit
