// Scores a list of dicts, with no frame in between. Only plain cells are taken; for any other, and
// for all that needs a message, Python reads the list again.
#pragma once

#include "bindings/views.hpp"

namespace fastfit {

// Whether x is a pair of a RecordReader and a list.
bool is_records(const py::object& x);

struct RecordScores {
  Index rows;
  Matrix z;  // Padded, with zeros for the scores that the family implies.
};

// Reads only the coefficients that the rows use, so a model's levels cost no time. Throws NonFinite
// where a cell is not plain.
RecordScores score_records(const py::object& x, const Doubles& coef, const Doubles& intercept,
                           Index implied_scores);

}  // namespace fastfit
