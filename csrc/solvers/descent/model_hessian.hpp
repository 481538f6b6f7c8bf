// The Hessian of a loss as descent on groups reads it: by products, with blocks of it to
// precondition them. It is stored dense, stored sparse, or multiplied from the rows.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "model/objectives/linear_objective.hpp"
#include "model/penalties/ridge_blocks.hpp"
#include "solvers/descent/rounded_columns.hpp"

namespace fastfit {

class ModelHessian {
 public:
  using Product = std::function<Vector(const Vector&)>;

  virtual ~ModelHessian() = default;

  virtual Vector multiply(const Vector& v) const = 0;

  // The same for vectors that are zero but in these variables, which are all that it must find.
  virtual Product multiply_on(std::span<const Index> /*variables*/) const {
    return [this](const Vector& v) { return multiply(v); };
  }

  // The next three only guide steps, so they may be approximate. This is a variable's curvature.
  virtual double diagonal(Index variable) const = 0;

  // The upper triangle on some variables, in their order.
  virtual Matrix block(std::span<const Index> variables) const = 0;

  // Where the form has one, a solver for the Hessian plus a ridge that is infinite for the
  // variables that are held. block() is then not needed.
  virtual std::unique_ptr<Preconditioner> solver(const Vector& /*ridge*/,
                                                 const RidgeBlocks& /*blocks*/) const {
    return nullptr;
  }

  // In nanoseconds, on so many variables.
  virtual double product_cost(Index variables) const = 0;
  virtual double block_cost(Index variables) const = 0;

  // As DescentModel's.
  virtual void learn(const Vector& /*step*/, const Vector& /*change*/) {}
};

// All are at the point x, and keep references.
std::unique_ptr<ModelHessian> dense_hessian(const Objective& objective, const Vector& x);
// For one output. `imbalance` is as Objective::sparse_hessians() takes it.
std::unique_ptr<ModelHessian> level_hessian(const Objective& objective,
                                            const Coordinates& coordinates, const Vector& x,
                                            double imbalance);
// Its products read any `rounded` copy of the data.
std::unique_ptr<ModelHessian> row_hessian(const Dataset& data, const RoundedColumns* rounded,
                                          const Coordinates& coordinates, const Family& family,
                                          const Vector& x);

// The BFGS update of a matrix with both triangles. Returns false if it left the matrix as it was.
bool learn_from_step(Matrix& hessian, const Vector& step, const Vector& change);

}  // namespace fastfit
