// Where each column of a dataset lies and how far it spreads: what implicit centring needs.
#pragma once

#include <cmath>

#include "design/dataset.hpp"

namespace fastfit {

// In the units of `scaling`. A mean is thus kept in two parts, shift and offset, and is good to
// about eps times the column's spread however large the column is. Offsets are zero where the
// dataset is not centred, and "deviations" are then the values themselves.
struct ColumnSummary {
  Scaling scaling;
  Vector offset;   // Weighted mean of the scaled column.
  Vector squares;  // Σ weight·(scaled value − offset)².
  double weight = 0;

  // In the column's own units.
  double standard_deviation(Index col) const {
    return std::sqrt(squares[col] / weight) / scaling.scale[col];
  }

  // The mean in scaled but unshifted units.
  double scaled_mean(Index col) const {
    return scaling.shift[col] * scaling.scale[col] + offset[col];
  }
};

// A scaling from a few rows, good enough for most data and cheap beside a pass.
Scaling guess_scaling(const Dataset& data);

// The summary, from Σ weight·x and Σ weight·x² of the scaled columns.
ColumnSummary summary_from_sums(const Shape& shape, Scaling scaling, const Vector& sums,
                                const Vector& squares);

// Whether the scaling was close enough that the sums lost no more than two digits to cancellation,
// and nothing to overflow or underflow.
bool well_scaled(const ColumnSummary& summary, Index width);

// An accurate summary, as a rule in one pass. Throws NonFinite.
ColumnSummary summarize_columns(const Dataset& data);

bool all_finite(const Column& column);

}  // namespace fastfit
