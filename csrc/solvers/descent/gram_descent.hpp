// Coordinate descent on a stored Hessian. Sweeps find the support; once they have cost as much as a
// factorisation would, Newton steps on the support finish the work, whatever the conditioning.
#pragma once

#include <functional>
#include <vector>

#include "linalg/updated_cholesky.hpp"
#include "solvers/descent/descent_model.hpp"

namespace fastfit {

class GramModel {
 public:
  bool has_hessian() const { return hessian_.cols() > 0; }
  void set_hessian(Matrix upper);

  // Goes over to another block of the same Hessian, and keeps what it can of the factor. `places`
  // has each variable's new number, or −1.
  void renumber(std::span<const Index> places, Index size,
                const std::function<Matrix()>& make_upper);

  // These two are as DescentModel's.
  Vector minimize(const SeparablePenalty& penalty, Vector x, Vector gradient, double accuracy,
                  Index rounds);
  void learn(const Vector& step, const Vector& change);

 private:
  bool in_support(Index j) const;
  double slope(Index j) const;
  void move(Index j, double value);
  double sweep(double accuracy, double& work);
  double factoring_work() const;
  void forget_factor();
  void follow_ridge(const Vector& ridge);
  void drop(Index position);
  void include(Index j);
  void newton_on_support();

  Matrix hessian_;  // Without the diagonal ridge; both triangles.
  const SeparablePenalty* penalty_ = nullptr;
  Vector x_;
  Vector gradient_;  // Of the model and the ridge term, at x_.
  UpdatedCholesky factor_;
  Vector factored_ridge_;
  std::vector<Index> factored_;
  std::vector<char> is_factored_;
  double swept_work_ = 0;  // Of earlier calls that a factor would have served too.
};

class GramDescent final : public DescentModel {
 public:
  // Keeps references. The first Hessian is of one row in `every`, and each later one of four times
  // as many rows.
  GramDescent(const Objective& objective, const Coordinates& coordinates, Index every)
      : objective_(objective), coordinates_(coordinates), every_(every) {}

  Vector minimize(const Penalty& penalty, const Point& from, bool renew, double accuracy,
                  Index rounds) override;
  void learn(const Vector& step, const Vector& change) override;
  double renewal_passes() const override {
    return objective_.hessian_cost(every_) / objective_.pass_cost(1);
  }
  bool is_direct() const override { return true; }

 private:
  const Objective& objective_;
  const Coordinates& coordinates_;
  Index every_;
  RidgeBlocks ridge_blocks_;  // They are the same at every strength, so the model holds them.
  GramModel model_;
};

}  // namespace fastfit
