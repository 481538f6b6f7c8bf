#include "solvers/pinball_program.hpp"

#include <algorithm>
#include <numeric>

#include "design/products.hpp"
#include "linalg/gram.hpp"

namespace fastfit {

PinballProgram::PinballProgram(const Dataset& data, const Coordinates& coordinates,
                               const Penalty& penalty, Pinball slopes)
    : y(data.rows()), above(data.rows(), 1.0), data_(data), coordinates_(coordinates) {
  const Index count = data.rows();
  Vector offsets(count);
  kernels().to_doubles(data.targets[0].values, count, y.data());
  if (data.targets.size() > 1) kernels().to_doubles(data.targets[1].values, count, offsets.data());
  if (data.weights) kernels().to_doubles(data.weights->values, count, above.data());
  for (Index i = 0; i < count; ++i)
    y[i] = above[i] > 0 ? y[i] - coordinates.y_shift() - offsets[i] : 0;
  below = above;
  scale_by(slopes.above / coordinates.summary().weight, above);
  scale_by(slopes.below / coordinates.summary().weight, below);
  for (Index j = 0; j < size(); ++j) {
    if (penalty.l1[j] == 0) continue;
    // No standardised column's gradient exceeds the slopes, so a larger cost changes nothing.
    const double cost = std::min(penalty.l1[j], 2 * (slopes.above + slopes.below));
    penalised_.push_back(j);
    y.push_back(0);
    above.push_back(cost);
    below.push_back(cost);
  }
}

Vector PinballProgram::multiply(const Vector& x) const {
  const LinearModel model = coordinates_.to_shifted(x);
  Vector z = fastfit::multiply(data_.x, coordinates_.scaling().shift, model.coef.values());
  z.resize(data_.rows());
  for (Index i = 0; i < data_.rows(); ++i) z[i] = above[i] > 0 ? z[i] + model.intercept[0] : 0;
  for (const Index j : penalised_) z.push_back(x[j]);
  return z;
}

Vector PinballProgram::project(const Vector& d) const {
  Vector g(size());
  coordinates_.gradient_from(fastfit::project(data_.x, coordinates_.scaling().shift, d),
                             std::reduce(d.begin(), d.begin() + data_.rows()), g);
  for (Index k = 0; k < std::ssize(penalised_); ++k) g[penalised_[k]] += d[data_.rows() + k];
  return g;
}

Matrix PinballProgram::gram(const Vector& weights) const {
  Matrix sums = gram_matrix({data_.x, {}, std::nullopt, data_.centre}, coordinates_.scaling(),
                            {{0, data_.rows()}}, weights.data());
  coordinates_.transform_gram(sums);
  Matrix result(size(), size());
  for (Index j = 0; j < size(); ++j) std::ranges::copy(sums.column(j).first(j + 1), &result(0, j));
  for (Index k = 0; k < std::ssize(penalised_); ++k) {
    result(penalised_[k], penalised_[k]) += weights[data_.rows() + k];
  }
  return result;
}

Vector PinballProgram::row(Index i) const {
  Vector values(size());
  if (i >= data_.rows()) {
    values[penalised_[i - data_.rows()]] = 1;
    return values;
  }
  Vector shifted(padded(data_.x.cols()));
  const double one[kStrip] = {1};
  data_.x.project({i, i + 1}, coordinates_.scaling().shift.data(), {one, 0, 1},
                  {shifted.data(), 0, 1}, Ahead::whole);
  coordinates_.gradient_from(shifted, 1, values);
  return values;
}

Vector PinballProgram::residuals(const Vector& x) const {
  Vector r = y;
  axpy(-1, multiply(x), r);
  return r;
}

double PinballProgram::objective(const Vector& residuals) const {
  double total = 0;
  for (Index i = 0; i < rows(); ++i)
    total += std::max(above[i] * residuals[i], -below[i] * residuals[i]);
  return total;
}

}  // namespace fastfit
