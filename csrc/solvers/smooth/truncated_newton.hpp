// Newton's method with steps from conjugate gradients, which stop early while the optimum is far.
// It suits a sparse X with many variables: it stores no Hessian, serves all classes in one read of
// X, and searches a line with no read at all.
#pragma once

#include "solvers/solver.hpp"

namespace fastfit {

// The problem's penalty has no kinks. `other` takes a problem that does not suit, and finishes one
// on which the steps fail, or cost more than `most_products` Hessian-vector products.
Result truncated_newton(const Solver& other, double most_products, const Problem& problem,
                        Vector start, const Options& options);

}  // namespace fastfit
