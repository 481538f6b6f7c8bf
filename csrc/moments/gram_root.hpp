// A triangle R with RᵀR equal to a weighted Gram matrix, accurate however dependent the columns.
#pragma once

#include <functional>

#include "design/passes/row_sample.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// The triangle of a tall matrix, on all threads. read(k, scratch, block) writes the k-th block of
// at most kPanelRows rows, and returns how many it has.
Matrix triangle_of_blocks(Index blocks, Index width,
                          const std::function<Index(Index, Panel&, Matrix&)>& read);

// For the matrix that gram_matrix() gives with these arguments. By Cholesky where the columns are
// well apart, and otherwise by QR of the rows, which keeps twice the digits.
Matrix gram_root(const Dataset& data, const Scaling& scaling, const RowSample& sample,
                 const double* weights);

}  // namespace fastfit
