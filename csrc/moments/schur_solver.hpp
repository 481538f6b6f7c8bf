// Solves with a SparseGram plus a ridge. With D the diagonal block of the largest factor,
//
//   | C  Bᵀ |   leaves the Schur complement S = C − Bᵀ·D⁻¹·B on the other columns.
//   | B  D  |
//
// S is factored if that is cheap. Otherwise conjugate gradients solve it, until they have cost as
// much as a factor would: few steps do where levels are well connected, and many are needed where
// they are not. The factor is then often a narrow band.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "design/passes/sparse_gram.hpp"
#include "moments/banded_complement.hpp"
#include "moments/spanning_forest.hpp"

namespace fastfit {

// The most columns of S that are ever factored: 300 MB, and some seconds.
constexpr Index kMostSchurColumns = 6000;

// All vectors are by column of [X | 1].
class SchurSolver {
 public:
  // A column with an infinite ridge, or with a zero on the diagonal, is held at zero. The others'
  // diagonal is raised by the share `jitter`, except in D, so that dependent columns do no harm.
  SchurSolver(std::shared_ptr<const SparseGram> gram, std::span<const double> ridge, double jitter);

  Vector multiply(std::span<const double> v) const;

  // `tolerance` is the relative error that iterations may leave, in the matrix's own norm.
  void solve(std::span<double> v, double tolerance);

  bool has_dense_factor() const { return factor_.cols() == pattern_.diagonal_from; }
  bool is_factored() const { return has_dense_factor() || has_band_; }

  // Makes a dense factor. Returns false if S has too many columns.
  bool factor_whole();

 private:
  friend class Leverages;

  Range eliminated() const { return {pattern_.diagonal_from, pattern_.size()}; }

  void make_preconditioner();
  Vector multiply_complement(const Vector& v) const;
  Vector precondition(Vector v) const;
  Vector solve_complement(const Vector& v, double tolerance, double outside);

  struct Costs {
    double by_lists;
    double by_tiles;
  };
  Costs elimination_costs(Index size) const;
  Matrix dense_complement(Index size) const;
  void factor(Index size);

  Vector by_position(std::span<const double> v) const;
  void to_columns(const Vector& by_position, std::span<double> v) const;

  std::shared_ptr<const SparseGram> gram_;
  const GramPattern& pattern_;
  double jitter_;
  Vector diagonal_;  // With the ridge.
  Vector inverse_;   // Of S's diagonal past the corner, and then of D's. Zero for a held column.
  Matrix factor_;    // Cholesky's, of the corner of S or of all of it.
  // A move of all a factor's levels together is resisted only by the rows of its reference level.
  // Conjugate gradients would spend several steps on finding each such direction.
  struct SharedMove {
    Range levels;
    double inverse;  // Of S's curvature along it, less what the diagonal accounts for.
  };
  std::vector<SharedMove> shared_moves_;
  std::optional<SpanningForest> forest_;  // In place of the last middle factor's diagonal.
  double step_cost_ = 0;
  double dense_cost_ = 0;
  double spent_ = 0;                        // On steps. All three are in nanoseconds.
  std::unique_ptr<BandedComplement> band_;  // Once a solve has been slow.
  double band_cost_ = INFINITY;
  bool has_band_ = false;
};

}  // namespace fastfit
