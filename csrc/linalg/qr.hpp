// The triangle R of A = QR, built from blocks of A's rows. Q is never formed.
#pragma once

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

}  // namespace fastfit
