// Least squares with many levels and an L1 penalty, while few columns are in use. Those, and the
// next to leave zero, get a dense block of the sparse Hessian. Its factor then serves a whole path,
// where elimination would begin anew for each support.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "solvers/descent/gram_descent.hpp"

namespace fastfit {

class SupportDescent {
 public:
  // `gram` is the Hessian on the scaled [X | 1]. Keeps a reference to the coordinates.
  SupportDescent(std::shared_ptr<const SparseGram> gram, const Coordinates& coordinates)
      : gram_(std::move(gram)), coordinates_(coordinates) {}

  // As DescentModel's, but only over the columns that are in use or would leave zero at `from`.
  // Nothing if they are too many.
  std::optional<Vector> minimize(const SeparablePenalty& penalty, const Point& from,
                                 double accuracy, Index rounds);

 private:
  Index most_columns() const;
  void take(std::vector<Index> columns);

  std::shared_ptr<const SparseGram> gram_;
  const Coordinates& coordinates_;
  std::vector<Index> variables_;  // Ascending, so the intercept is last.
  GramModel model_;
};

}  // namespace fastfit
