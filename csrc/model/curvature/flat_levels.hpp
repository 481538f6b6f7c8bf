// A level is flat if all its rows lie where a loss like Huber's is straight. Only the ridge curves
// the loss along it, up to where its first row starts to bend. Newton's step would pass that point,
// and the line search would then hold back all other levels: one step for each flat level.
#pragma once

#include <span>

#include "design/dataset.hpp"
#include "model/coordinates.hpp"

namespace fastfit {

struct StraightRow {
  double slope;     // Of the loss, by the score.
  double distance;  // To where it starts to bend; zero if it does already.
};

// Takes the flat levels' rows out of the weighted `curvatures`, and raises `ridge` so that such a
// level's step ends just past that point. `gradient` and `ridge` are by variable.
void stop_flat_levels(const Dataset& data, const Coordinates& coordinates,
                      std::span<const StraightRow> rows, std::span<const double> gradient,
                      std::span<double> curvatures, std::span<double> ridge);

}  // namespace fastfit
