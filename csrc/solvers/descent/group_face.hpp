// Newton's equations under a group penalty, on the face where it is smooth: the groups that are in
// use, and the single variables that are off their kinks. They are solved by conjugate gradients.
// Each group's own block preconditions those, until they have cost as much as a factor of the
// whole.
#pragma once

#include <map>
#include <vector>

#include "model/penalties/group_penalty.hpp"
#include "solvers/descent/model_hessian.hpp"

namespace fastfit {

// What the faces of one model learn from each other.
struct FaceMemory {
  std::map<Index, Matrix> blocks;  // The Hessian's on whole groups, by their first variable.
  double slow_steps = 0;           // Conjugate gradients are expected to need so many.
};

class GroupFace {
 public:
  // `ridge` is the model's whole diagonal, beside the Hessian and the penalty's ridge blocks. Keeps
  // references.
  GroupFace(const ModelHessian& hessian, const GroupPenalty& penalty,
            const Coordinates& coordinates, const Vector& x, const Vector& ridge,
            FaceMemory& memory);

  // The step for these violations, with a residual of about `tolerance` times theirs.
  Vector step(const Vector& violations, double tolerance);

  // Whether that took a factor of the whole face, after which a step has all its digits.
  bool was_factored() const { return was_factored_; }

 private:
  // A group's curvature is that of a ridge, less radial·radialᵀ: none is left along the group
  // itself.
  struct Run {
    Range places;
    const Group* group;
  };
  struct Factor {
    Range places;
    Matrix r;
  };

  Index size() const { return std::ssize(variables_); }
  std::span<const Index> variables_of(Range places) const;
  Vector scattered(const Vector& v) const;
  Vector multiply(const Vector& v) const;
  Matrix group_block(const Run& run) const;
  Factor factor(Range places, Matrix upper, std::span<const Run> runs) const;
  void factor_groups();
  Vector precondition(Vector v) const;

  const ModelHessian& hessian_;
  const RidgeBlocks& ridge_blocks_;
  FaceMemory& memory_;
  Index point_size_;
  std::vector<Index> variables_;  // Group by group, and then the single ones.
  std::vector<Run> runs_;
  Vector ridge_;  // This and the next two are by place in variables_.
  Vector radial_;
  Vector inverse_diagonal_;
  ModelHessian::Product product_;
  std::unique_ptr<Preconditioner> own_solver_;
  std::vector<Factor> factors_;
  bool was_factored_ = false;
};

}  // namespace fastfit
