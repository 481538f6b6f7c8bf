// A list of dicts, read with no frame in between. Only plain cells are taken; for any other, and
// for all that needs a message, Python reads the list again.
#pragma once

#include <memory>

#include "bindings/views.hpp"

namespace fastfit {

// X and the model that scores it.
struct Scoring {
  std::unique_ptr<Design> x;
  LinearModel model;
  std::vector<double> values = {};  // Any that `x` views.
};

// Takes a RecordReader and a list. The model has only the coefficients that these rows use, so its
// levels cost no time, and the sums are those of a frame, to the bit. Throws NonFinite where a cell
// is not plain.
Scoring scoring_of_records(const py::handle& reader, const py::handle& records, const Doubles& coef,
                           const Doubles& intercept);

}  // namespace fastfit
