// The inverse of an upper triangle, on all threads.
#pragma once

#include "linalg/matrix.hpp"

namespace fastfit {

// It has zeros below the diagonal.
Matrix triangular_inverse(const Matrix& r);

}  // namespace fastfit
