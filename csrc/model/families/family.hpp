// A family is a loss of one row's target y and scores z, with its link, the domain of y, a start, a
// deviance and a name. It sees blocks of rows, and never X. Each is a file in families/.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "linalg/matrix.hpp"

namespace fastfit {

// The slopes of a pinball loss, for y above and below the prediction.
struct Pinball {
  double above;
  double below;
};

// What solvers may assume of a loss. The defaults are safe for any smooth, convex one.
struct LossTraits {
  Index outputs = 1;     // Scores a row.
  double curvature = 1;  // The typical second derivative; zero for a piecewise linear loss.
  double size = 1;  // On the data in hand, over what the family states. The set-up fills it in.
  Index cost = 4;   // Of a row, in values of X read.
  bool has_curvature = true;
  bool of_residual = false;      // Depends on y − z alone, so y may be shifted.
  bool is_quadratic = false;     // ½(y − z)², which moments determine.
  bool value_is_excess = false;  // Its value over its least is a fair scale for gains.
  bool fits_exactly = true;      // Finite scores can leave every row with no derivative.
  // A row's derivatives can vanish as its scores grow, so that there may be no minimum.
  bool saturates = false;
  // If every row's loss is under this, larger coefficients are always better.
  double separated_loss = -std::numeric_limits<double>::infinity();
  bool in_host = false;                           // Calls the host: one thread, and large blocks.
  std::optional<Pinball> pinball = std::nullopt;  // If the fit is a linear program.
};

// The values that y may take. With several outputs, y is the number of one of them.
struct Domain {
  bool zero_or_one = false;
  double least = -std::numeric_limits<double>::infinity();
  bool excludes_least = false;
  double most = std::numeric_limits<double>::infinity();
};

// Some rows that have weight. A loss of the residual gets y − offset, and no offsets.
struct TargetSample {
  Vector sorted;
  Vector targets;  // The same values, in the rows' order.
  Vector offsets;  // In that order; empty if there are none.

  double quantile(double level) const;
};

// About the best constant scores, and the loss's typical second derivative there.
struct Start {
  Vector constants;
  double curvature;
};

// All that a file or a worker needs to make the family again.
struct FamilyName {
  using Parameters = std::map<std::string, double>;

  std::string name;
  Parameters parameters = {};
};

class Family {
 public:
  explicit Family(LossTraits loss_traits, Domain targets = {})
      : traits(loss_traits), domain(targets) {}
  virtual ~Family() = default;

  // Fills in each row's value, gradient and curvature. With several outputs, `curvature` gets the
  // vector p for which the second derivative is diag(p) − p·pᵀ.
  virtual void evaluate(const LossBlock& block) const = 0;

  virtual Start start(const TargetSample& /*sample*/) const {
    return {Vector(traits.outputs), traits.curvature};
  }

  // The least loss that any score gives this y. The deviance is twice the loss's excess over it.
  virtual double least_loss(double /*y*/) const { return 0; }

  // The link: the score that predicts this mean, of one output.
  virtual double score_of(double mean) const { return mean; }

  // The inverse link: the means that scores predict, or their logarithms. The first
  // implied_scores() of z's vectors are zeros. The result is z's own data or `scratch`, laid out
  // alike.
  virtual const double* means(VectorSet<const double> z, Index /*rows*/, bool /*logarithms*/,
                              double* /*scratch*/) const {
    return z.data;
  }
  virtual Index implied_scores() const { return 0; }

  const LossTraits traits;
  const Domain domain;
  FamilyName name;  // Empty unless make_family() made it.
};

// Evaluates rows that are not padded. z has a column for each output. The result has padded
// columns: the values, each output's gradients, and each output's curvatures.
Matrix evaluate_rows(const Family& family, std::span<const double> y, const Matrix& z);

// A smooth loss of one output that gives no second derivative, with one from differences of its
// first. Keeps a reference.
std::unique_ptr<Family> with_differenced_curvature(const Family& family);

}  // namespace fastfit
