// A triangle R with RᵀR equal to a weighted Gram matrix, accurate however dependent the columns.
#pragma once

#include "design/row_sample.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// For the matrix that gram_matrix() gives with these arguments. By Cholesky where the columns are
// well apart, and otherwise by QR of the rows, which keeps twice the digits.
Matrix gram_root(const Dataset& data, const Scaling& scaling, const RowSample& sample,
                 const double* weights);

}  // namespace fastfit
