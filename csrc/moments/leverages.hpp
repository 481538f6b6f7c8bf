// aᵀ·M⁻¹·a for each row a of the scaled [X | 1], where M is a SchurSolver's matrix. For a row with
// the value v in an eliminated level, whose list is b and whose diagonal entry is d, that is
// v² / d + (a − v·b / d)ᵀ·S⁻¹·(a − v·b / d), with a over the other columns.
#pragma once

#include <vector>

#include "design/dataset.hpp"
#include "moments/schur_solver.hpp"

namespace fastfit {

class Leverages {
 public:
  // The solver is factored, and is that of this X and scaling. Keeps references.
  Leverages(const SchurSolver& solver, const Design& x, const Scaling& scaling);

  // For up to kPanelRows rows.
  void find(Range rows, double* out) const;

 private:
  struct Entry {
    Index position;
    double value;
  };

  void invert_factor();
  void solve_lists();
  double of_row(std::span<Entry> entries) const;

  const SchurSolver& solver_;
  const GramPattern& pattern_;
  const Design& x_;
  const Scaling& scaling_;
  std::vector<Index> positions_;  // By column.
  std::vector<Index> number_columns_;
  std::unique_ptr<Design> numbers_;
  Scaling number_scaling_;
  Matrix inverse_;         // S⁻¹, with zeros for the held columns.
  Buffer<double> solved_;  // S⁻¹·b / d at the positions of each eliminated list.
  Vector of_levels_;       // 1 / d + bᵀ·S⁻¹·b / d², by position.
};

}  // namespace fastfit
