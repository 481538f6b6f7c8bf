// Failures that the caller can explain better than the core can.
#pragma once

#include <stdexcept>

namespace fastfit {

// A sum came out as NaN or infinity. The search for the cell that caused it is left to the caller,
// so that clean input never pays for one.
struct NonFinite : std::runtime_error {
  NonFinite() : std::runtime_error("a sum over the input is not finite") {}
};

// The work needs more memory than the machine has.
struct TooLarge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace fastfit
