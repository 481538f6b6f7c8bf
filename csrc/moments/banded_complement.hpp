// The Schur complement of poorly connected levels, such as firms in a chain. Conjugate gradients
// are slow there just because each level meets only its neighbours, which also keeps a Cholesky
// factor narrow once the levels are in breadth-first order (reverse Cuthill–McKee). The corner,
// which meets all of them, comes last.
#pragma once

#include <span>
#include <vector>

#include "design/passes/sparse_gram.hpp"
#include "linalg/envelope.hpp"

namespace fastfit {

class BandedComplement {
 public:
  // Finds the order. Keeps a reference.
  explicit BandedComplement(const SparseGram& gram);

  // Estimated nanoseconds of factor(); infinite where it would take too much memory.
  double cost() const;

  // `diagonal` and `inverse` are SchurSolver's.
  void factor(const Vector& diagonal, const Vector& inverse, double jitter);

  // By position.
  void solve(std::span<double> v) const;

 private:
  Envelope summed(const Vector& inverse) const;

  const SparseGram& gram_;
  std::vector<std::int32_t> places_;  // In the order, by position.
  std::vector<Index> first_;          // By place.
  Envelope factor_;
};

}  // namespace fastfit
