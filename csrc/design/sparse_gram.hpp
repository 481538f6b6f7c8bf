// A Gram matrix of [X | 1] that stores no zeros between levels. Its columns are put in this order:
//
//   | corner: numbers, ones, small factors | larger factors, ascending | the largest |
//
// The corner is dense. Each later column has its diagonal entry, and a list of its products with
// the columns before its own factor.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "linalg/matrix.hpp"

namespace fastfit {

// What does not depend on the weights. A position is a place in the order above.
struct GramPattern {
  std::vector<std::int32_t> columns;  // Of [X | 1], at each position.
  Index corner;
  Index diagonal_from;  // The columns from this position on share no row.
  // The list of position corner + k lies from starts[k] on, and its positions ascend.
  std::vector<std::int64_t> starts;
  Buffer<std::int32_t> positions;

  Index size() const { return std::ssize(columns); }
  Range entries(Index position) const {
    return {starts[position - corner], starts[position - corner + 1]};
  }
};

struct SparseGram {
  std::shared_ptr<const GramPattern> pattern;
  Matrix corner;    // The upper triangle of its leading part.
  Vector diagonal;  // By position; zero in the corner.
  Buffer<double> values;
};

}  // namespace fastfit
