// Descent on groups of variables, with bounds. A proximal step on all the groups chooses which are
// in use, and Newton's steps on those do the rest. Both need only products with the Hessian, which
// use all threads, and which serve any storage of X and any number of outputs.
#pragma once

#include <functional>
#include <memory>

#include "solvers/descent/descent_model.hpp"
#include "solvers/descent/group_face.hpp"

namespace fastfit {

class GroupDescent final : public DescentModel {
 public:
  // Takes the point, and the violations there.
  using MakeHessian = std::function<std::unique_ptr<ModelHessian>(const Vector&, const Vector&)>;

  // Keeps a reference to the coordinates. `reach` is the length of a long step, and infinite for a
  // loss whose model is exact.
  GroupDescent(MakeHessian make_hessian, const Coordinates& coordinates, double reach,
               double renewal_passes);

  Vector minimize(const Penalty& penalty, const Point& from, bool renew, double accuracy,
                  Index rounds) override;
  void learn(const Vector& step, const Vector& change) override { hessian_->learn(step, change); }
  double renewal_passes() const override { return renewal_passes_; }

 private:
  struct State {
    Vector x;
    Vector gradient;  // Of the model's smooth part.
  };

  State moved_to(const State& from, Vector x) const;
  double gain(const State& from, const State& to) const;
  bool would_leave_a_kink(const State& state, const Vector& violations, double accuracy) const;
  bool follow_path(State& state);
  void proximal_step(State& state);
  bool stop_at_kinks(const Vector& from, Vector& to) const;
  bool newton_step(State& state, double tolerance);

  MakeHessian make_hessian_;
  const Coordinates& coordinates_;
  double reach_;
  double renewal_passes_;
  std::unique_ptr<ModelHessian> hessian_;
  FaceMemory memory_;
  const GroupPenalty* penalty_ = nullptr;
  double l1_ = 0;  // The strength in hand, and the one before it with its solution.
  double earlier_l1_ = 0;
  Vector earlier_x_;
  Vector ridge_;           // The penalty's, and what bounds the model's steps.
  Vector diagonal_;        // Of the whole smooth part.
  double steepness_ = 1;   // The curvature that proximal steps assume, over that diagonal.
  double damping_ = 1e-7;  // Of Newton's steps, as a share of that diagonal.
};

}  // namespace fastfit
