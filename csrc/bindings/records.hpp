// A list of dicts, read with no frame in between. Only plain cells are taken; for any other, and
// for all that needs a message, Python reads the list again.
#pragma once

#include <memory>
#include <vector>

#include "bindings/views.hpp"

namespace fastfit {

// X and the model that scores it.
struct Scoring {
  std::unique_ptr<Design> x;
  LinearModel model;
};

// A row has one feature, or none, in each term.
struct Records {
  Index rows;
  Index features;
  std::vector<char> has_levels;  // By term.
  // By term, and then by row.
  std::vector<Index> columns;  // −1 for none.
  std::vector<double> values;

  // Has only the coefficients that these rows use, so the levels of the model cost no time. The
  // sums are those of a frame, to the bit. Keeps a reference.
  Scoring scoring(const Doubles& coef, const Doubles& intercept) const;
};

}  // namespace fastfit
