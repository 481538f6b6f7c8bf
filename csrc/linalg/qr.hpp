// The triangle R of A = QR, built from blocks of A's rows. Q is never formed.
#pragma once

#include <functional>

#include "design/dataset.hpp"
#include "linalg/matrix.hpp"

namespace fastfit {

class QrAccumulator {
 public:
  QrAccumulator() = default;
  explicit QrAccumulator(Index cols) : transposed_(cols, cols) {}

  // Takes in the first `rows` rows of a column-major block, and overwrites them.
  void update(Matrix& block, Index rows);

  // Takes in all rows of a matrix.
  void update(const Matrix& rows);

  void merge(const QrAccumulator& other) { update(other.triangle()); }

  Matrix triangle() const { return transposed_.transposed(); }

 private:
  Matrix transposed_;  // A reflection changes one row of R, so rows are kept adjacent.
};

// The triangle of a tall matrix, on all threads. read(k, scratch, block) writes the k-th block of
// at most kPanelRows rows, and returns how many it has.
Matrix triangle_of_blocks(Index blocks, Index width,
                          const std::function<Index(Index, Panel&, Matrix&)>& read);

}  // namespace fastfit
