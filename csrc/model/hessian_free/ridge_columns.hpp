// What a method that multiplies by X in its own units needs to know of the columns.
#pragma once

#include <span>

#include "design/compressed/gather.hpp"
#include "model/coordinates.hpp"

namespace fastfit {

// Some columns of X, in its own units. Each vector has a last entry for the intercept.
struct RidgeColumns {
  Gathers x;
  Vector ridge;      // The same for all outputs.
  Vector means;      // Of X − shift, if the columns are centred; zero for the intercept.
  Vector variances;  // Zero where the coefficient is not free.
};

// `ridge` has an entry for every column of the coordinates. Any `chosen` are those that x holds.
RidgeColumns ridge_columns(Gathers x, const Coordinates& coordinates, const Vector& ridge,
                           std::span<const Index> chosen = {});

// A typical row's Σ x² / ridge.
double typical_row_length(const RidgeColumns& columns);

}  // namespace fastfit
