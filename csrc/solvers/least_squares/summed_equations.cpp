#include "solvers/least_squares/summed_equations.hpp"

#include <utility>

#include "model/families/family_registry.hpp"

namespace fastfit {

SummedEquations::SummedEquations(const Source& source, const ColumnSummary& summary)
    : LevelEquations(source.shape(), summary),
      family_(make_family({"squared"})),
      coordinates_(source.shape(), summary, 1, source.baseline(summary, *family_).y_shift),
      objective_(source.objective(coordinates_, *family_)) {
  SparseGram gram =
      std::move(objective_->sparse_hessians(Vector(coordinates_.size()), {0, 1}, 0)[0]);
  gram.scale(summary.weight);
  gram_ = std::make_shared<SparseGram>(std::move(gram));
}

Vector SummedEquations::image(const Vector& u) const {
  Vector held(u.begin(), u.begin() + shape().features());
  held.push_back(0);
  return held;
}

Vector SummedEquations::target(Index /*k*/) const {
  Vector held(shape().features() + 1);
  held.back() = 1;
  return held;
}

double SummedEquations::row_product(const Vector& a, const Vector& image) const {
  return dot(std::span(image).first(shape().features()), column_products(a));
}

Vector SummedEquations::column_products(const Vector& a) const {
  if (a.back() != 0) return products_by_pass(a);
  const Index ones = shape().ones();
  const Vector& offset = summary().offset;
  const std::vector<std::int32_t>& columns = gram_->pattern->columns;
  const double mean = dot(std::span(a).first(ones), offset);
  Vector by_position(columns.size());
  for (Index at = 0; at <= ones; ++at)
    by_position[at] = columns[at] == ones ? -mean : a[columns[at]];
  by_position = gram_->multiply(by_position, gram_->diagonal);
  Vector products(ones + 1);
  for (Index at = 0; at <= ones; ++at) products[columns[at]] = by_position[at];
  for (Index j = 0; j < ones; ++j) products[j] -= offset[j] * products[ones];
  products.pop_back();
  products.resize(padded(ones));
  return products;
}

Vector SummedEquations::products_by_pass(const Vector& a) const {
  const double target_scale = summary().scaling.scale[shape().target(0)];
  Vector point(coordinates_.size());
  for (Index j = 0; j < shape().features(); ++j) {
    if (varies()[j]) point[j] = -a[j] / target_scale / coordinates_.scaled_coefficient(j);
  }
  const Vector gradient = objective_->evaluate(point, 1).gradient;
  Vector products(padded(shape().features()));
  for (Index j = 0; j < shape().features(); ++j) {
    if (!varies()[j]) continue;
    products[j] =
        -gradient[j] * target_scale / coordinates_.scaled_coefficient(j) * summary().weight;
  }
  return products;
}

}  // namespace fastfit
