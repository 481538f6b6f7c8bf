// Mehrotra's predictor-corrector on the dual of the pinball program (the Frisch–Newton method):
// maximise yᵀa with Aᵀa = 0 and −below ≤ a ≤ above.
#pragma once

#include "runtime/partition.hpp"
#include "solvers/quantile/dual_equations.hpp"
#include "solvers/quantile/normal_equations.hpp"
#include "solvers/quantile/pinball_program.hpp"
#include "solvers/solver.hpp"

namespace fastfit {

// What a duality gap is measured against: the objective, or z_scale where outliers make the
// objective the larger.
double gap_scale(double objective, double z_scale);

class InteriorPoint {
 public:
  // What a step's equations are solved for. In the rows they keep fewer digits of the variables.
  enum class Unknowns : std::uint8_t { variables, rows };

  // Keeps a reference.
  InteriorPoint(const PinballProgram& program, Vector start, double z_scale,
                Unknowns unknowns = Unknowns::variables);

  // Goes on from where the last call stopped. The optimality is the gap over its scale.
  Result run(const Options& options);

  // The point a, in the data's rows.
  Vector dual() const;

 private:
  struct Step {
    Vector low;
    Vector under;
    Vector over;
    Vector x = {};
    Vector fitted = {};
    bool corrects = false;  // Whether it follows the predictor.
    double dual = 0;
    double primal = 0;
  };

  Vector whole_dual() const { return moved(low_, -1, program_.below); }
  template <class Visit>
  void for_each_row(const Visit& visit) const;
  template <class Term>
  double sum_rows(const Term& term) const;
  void iterate();
  template <class Solve>
  void predict_and_correct(const Solve& solve);
  void solve_for_variables(const NormalEquations& equations, double target, Step& step);
  void restore_feasibility(const NormalEquations& equations, Step& step);
  void solve_for_rows(const DualEquations& equations, double target, Step& step);
  double aim(Index i, double target, Step& step) const;
  void finish(Step& step) const;

  const PinballProgram& program_;
  double z_scale_;
  Unknowns unknowns_;
  Partition chunks_;
  Vector x_;
  Vector r_;
  // For each row, the dual variable's distances `low` and `high` from its two bounds, and the
  // residual's parts: r = over − under. At the optimum low·under = high·over = 0.
  Vector low_;
  Vector high_;
  Vector under_;
  Vector over_;
  Vector q_;  // The weights of the normal equations.
  Vector rhs_;
  Step step_;                        // Kept for its memory.
  bool needs_dense_factor_ = false;  // Iterations only get slower as the weights spread.
  double count_ = 0;
  double gap_ = 0;
};

}  // namespace fastfit
