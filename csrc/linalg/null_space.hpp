// The directions in which a symmetric, positive semi-definite matrix vanishes.
#pragma once

#include "linalg/matrix.hpp"

namespace fastfit {

// A basis of them as columns, by Cholesky's method with pivoting on A's upper triangle. A pivot
// counts as zero up to the share `least` of its entry on the diagonal.
Matrix null_space(Matrix a, double least);

}  // namespace fastfit
