// The weighted Gram matrix of a table, in one pass over it.
#pragma once

#include "design/row_sample.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

// Σ weight·x_i·x_j over the scaled columns of [X | 1 | targets], in the upper triangle of a padded
// matrix. The rest of the matrix is undefined.
Matrix gram_matrix(const Dataset& data, const Scaling& scaling);

// The same over a sample. Any `weights` replace the dataset's, with kPanelRows places a block.
Matrix gram_matrix(const Dataset& data, const Scaling& scaling, const RowSample& sample,
                   const double* weights);

// The same over a list of rows of a dense X.
Matrix gram_matrix(const Dataset& data, const Scaling& scaling, std::span<const Index> rows);

}  // namespace fastfit
