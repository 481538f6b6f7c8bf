#include "solvers/least_squares/conjugate_gradient.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "design/products.hpp"
#include "model/coordinates.hpp"

namespace fastfit {
namespace {

class Cgls {
 public:
  Cgls(const Dataset& data, const ColumnSummary& summary, Index target, double alpha)
      : data_(data),
        ridge_(alpha / summary.weight),
        coordinates_(data, summary, 1, 0, {Vector(data.x.cols(), ridge_)}),
        shares_(padded(data.rows())),
        residual_(shares_.size()),
        x_(coordinates_.size()) {
    const Index y = data.target(target);
    for (Index i = 0; i < data.rows(); ++i) {
      shares_[i] = (data.weights ? (*data.weights)[i] : 1) / summary.weight;
      if (shares_[i] == 0) continue;
      residual_[i] =
          (data.targets[target][i] - summary.scaling.shift[y]) * summary.scaling.scale[y] -
          summary.offset[y];
    }
    y_deviation_ = std::sqrt(summary.squares[y] / summary.weight);
  }

  // Without column scaling the iterates stay in X's row space, and so tend to the least norm.
  // Returns whether the progress asks for more.
  bool run(bool scale_columns, Index most, Progress& progress) {
    Vector metric(x_.size());
    double longest = 0;
    for (Index j = 0; j < coordinates_.features(); ++j) {
      if (!coordinates_.is_free(j)) continue;
      metric[j] = scale_columns ? 1 : 1 / coordinates_.inverse_unit(j);
      longest = std::max(longest, metric[j]);
    }
    for (double& entry : metric) entry = entry > 0 ? square(entry / longest) : 0;
    Vector direction(x_.size());
    Vector descent(x_.size());
    Vector scaled(x_.size());
    double last_product = 1;
    for (Index step = 0; step < most; ++step) {
      find_descent(descent);
      if (!progress.record({}, 0, y_deviation_ > 0 ? norm(descent) / y_deviation_ : 0))
        return false;
      for (Index j = 0; j < std::ssize(x_); ++j) scaled[j] = metric[j] * descent[j];
      const double product = dot(scaled, descent);
      axpy(product / last_product, direction, scaled);
      direction.swap(scaled);
      last_product = product;
      advance(direction, dot(descent, direction));
    }
    return true;
  }

  Vector scaled_slopes() const {
    Vector slopes(coordinates_.features());
    for (Index j = 0; j < std::ssize(slopes); ++j) {
      slopes[j] = x_[j] * coordinates_.inverse_unit(j) / coordinates_.scaling().scale[j];
    }
    return slopes;
  }

 private:
  void find_descent(Vector& descent) const {
    Vector weighted(residual_.size());
    for (Index i = 0; i < data_.rows(); ++i) weighted[i] = shares_[i] * residual_[i];
    coordinates_.gradient_from(project(data_.x, coordinates_.scaling().shift, weighted),
                               dot(shares_, residual_), descent);
    for (Index j = 0; j < coordinates_.features(); ++j) {
      descent[j] -= ridge_ * coordinates_.inverse_unit(j) * coordinates_.inverse_unit(j) * x_[j];
    }
    descent.back() = 0;  // The centred intercept is already exact.
  }

  void advance(const Vector& direction, double slope) {
    const LinearModel model = coordinates_.to_shifted(direction);
    Vector change = multiply(data_.x, coordinates_.scaling().shift, model.coef.values());
    double curvature = ridge_ > 0 ? ridge_ * dot(model.coef.values(), model.coef.values()) : 0;
    for (Index i = 0; i < data_.rows(); ++i) {
      change[i] = shares_[i] > 0 ? change[i] + model.intercept[0] : 0;
      curvature += shares_[i] * square(change[i]);
    }
    if (!(curvature > 0)) return;
    axpy(slope / curvature, direction, x_);
    axpy(-slope / curvature, change, residual_);
  }

  const Dataset& data_;
  double ridge_;
  Coordinates coordinates_;
  Vector shares_;  // Weights that sum to one.
  Vector residual_;
  Vector x_;
  double y_deviation_ = 0;
};

}  // namespace

Result conjugate_gradient(const Dataset& data, const ColumnSummary& summary, Index target,
                          double alpha, const Options& options) {
  Cgls cgls(data, summary, target, alpha);
  Progress progress(options);
  // Columns of very different size can stall the unscaled method; the scaled one then finishes.
  const bool has_null_space = alpha == 0 || data.rows() <= data.x.cols();
  if (!has_null_space || cgls.run(false, options.max_iter / 4, progress)) {
    cgls.run(true, options.max_iter + 1, progress);
  }
  progress.result().x = cgls.scaled_slopes();
  return std::move(progress.result());
}

}  // namespace fastfit
