// Certified fits by coordinate descent along falling alphas, in one set of coordinates.
#pragma once

#include "solvers/descent/descent_solver.hpp"
#include "solvers/setup.hpp"

namespace fastfit {

class DescentPath {
 public:
  // Keeps a reference, and frees the setup's moments. A path `from_null_model` ignores any start
  // that was offered, unless the loss is kinked: there the caller has fitted the null model.
  DescentPath(Setup& setup, Index alphas, bool from_null_model);

  // The l1 at which the first penalised coefficient would leave zero, at the solver's point.
  double entry_level() const;

  void solve(const Vector& alphas, const ReportFit& report);

 private:
  Vector within_bounds(const LinearModel& model) const;
  Vector null_point() const { return within_bounds(setup_.null_model()); }
  std::optional<Vector> offered_start(bool from_null_model) const;
  bool goes_by_steps() const;
  void solve_alphas_above(double alpha);
  bool is_small_beside_null(const Result& result) const;
  Fit certified(Strength strength, Result result, const Options& options) const;

  const Setup& setup_;
  const Task& task_;
  const Coordinates coordinates_;
  const std::unique_ptr<Objective> objective_;
  Certificate certificate_;
  bool has_warm_start_;
  std::unique_ptr<DescentSolver> solver_;
};

}  // namespace fastfit
