// The matrices of a LinearObjective: sums over the rows of a weight times a·aᵀ.
#include <algorithm>
#include <cmath>
#include <functional>

#include "design/passes/gram.hpp"
#include "linalg/qr.hpp"
#include "model/families/several_targets.hpp"
#include "model/objectives/linear_objective.hpp"
#include "moments/gram_root.hpp"

namespace fastfit {
namespace {

// Some rows, with one of the loss's derivatives for each of them and each output.
struct RowGroup {
  RowSample rows;
  Vector weights;
  Matrix derivatives;  // Zero in rows without weight.
};

// Returns the sample's total weight. Groups keep the derivatives within one vector of n, or 32 MB.
double for_each_group(const LinearObjective& objective, std::span<const double> point,
                      Index outputs, const RowSample& sample, double* LossBlock::* derivative,
                      const std::function<void(const RowGroup&)>& visit) {
  double total = 0;
  const Index group_blocks =
      std::max(std::clamp<Index>(32'768 / outputs, 1, 512), sample.blocks() / (outputs + 2));
  for_each_block({0, sample.blocks()}, group_blocks, [&](Range blocks) {
    const Index places = blocks.size() * kPanelRows;
    RowGroup group{sample.slice(blocks), Vector(places), Matrix(places, outputs)};
    objective.scan(point, group.rows, [&](Index place, const LossBlock& block, const double* w) {
      for (Index i = 0; i < block.rows; ++i) group.weights[place + i] = w ? w[i] : 1;
      for (Index k = 0; k < outputs; ++k) {
        const double* found = block.*derivative + k * block.stride;
        for (Index i = 0; i < block.rows; ++i)
          group.derivatives(place + i, k) = group.weights[place + i] > 0 ? found[i] : 0;
      }
    });
    total += total_weight(group.weights.data(), places);
    visit(group);
  });
  return total;
}

// With classes, diag(p) − p·pᵀ = Σ_{k<l} p_k·p_l·(e_k − e_l)(e_k − e_l)ᵀ, so the Hessian is
// one Gram matrix of positive weights for each pair of classes. An output that is no class is a
// pair with itself.
void for_each_pair(const RowGroup& group, bool are_classes, double least_curvature,
                   const std::function<void(Index, Index, const double*)>& visit) {
  const Index outputs = group.derivatives.cols();
  Vector weights(group.weights.size());
  for (Index l = 0; l < outputs; ++l) {
    const Range partners = are_classes ? Range{0, l} : Range{l, l + 1};
    for (Index k = partners.begin; k < partners.end; ++k) {
      for (Index i = 0; i < std::ssize(weights); ++i) {
        const double curvature = group.derivatives(i, k) * (k == l ? 1 : group.derivatives(i, l));
        weights[i] = curvature > least_curvature ? group.weights[i] * curvature : 0;
      }
      visit(k, l, weights.data());
    }
  }
}

// Some of X's columns and the ones, with no copy of a dense X.
struct ChosenColumns {
  ChosenColumns(const Dataset& whole_data, const Coordinates& whole, std::span<const Index> columns)
      : view(std::ssize(columns) < whole.features() ? whole_data.x.view(columns) : nullptr),
        data{view ? *view : whole_data.x, {}, std::nullopt, whole_data.centre},
        coordinates(whole.select(columns)) {}

  std::unique_ptr<Design> view;
  Dataset data;
  Coordinates coordinates;
};

}  // namespace

Matrix LinearObjective::hessian(std::span<const double> point, Index every) const {
  const Index stride = coordinates_.stride();
  const Dataset features{data_.x, {}, std::nullopt, data_.centre};
  Matrix result(coordinates_.size(), coordinates_.size());
  const auto add_block = [&](const Matrix& gram, Index k, Index l, double sign) {
    for (Index j = 0; j < stride; ++j) {
      axpy(sign, gram.column(j).first(j + 1), result.column(l * stride + j).subspan(k * stride));
      for (Index i = 0; k != l && i < j; ++i)
        result(k * stride + j, l * stride + i) += sign * gram(i, j);
    }
  };
  const auto add_group = [&](const RowGroup& group) {
    for_each_pair(
        group, has_classes(family_.traits), 0, [&](Index k, Index l, const double* weights) {
          Matrix gram = gram_matrix(features, coordinates_.scaling(), group.rows, weights);
          coordinates_.transform_gram(gram);
          add_block(gram, k, k, 1);
          if (k == l) return;
          add_block(gram, l, l, 1);
          add_block(gram, k, l, -1);
        });
  };
  const double weight = for_each_group(*this, point, coordinates_.outputs(), {{0, rows()}, every},
                                       &LossBlock::curvature, add_group);
  if (weight > 0) scale_by(1 / weight, result.values());
  return result;
}

std::vector<Matrix> LinearObjective::output_blocks(std::span<const double> point,
                                                   Index every) const {
  const Index stride = coordinates_.stride();
  const Index outputs = coordinates_.outputs();
  const Dataset features{data_.x, {}, std::nullopt, data_.centre};
  std::vector<Matrix> blocks(outputs, Matrix(stride, stride));
  const auto add_group = [&](const RowGroup& group) {
    parallel_for(outputs, [&](Index k) {
      Vector weights = group.weights;
      for (Index i = 0; i < std::ssize(weights); ++i)
        weights[i] *= group.derivatives(i, k) * (1 - group.derivatives(i, k));
      Matrix gram = gram_matrix(features, coordinates_.scaling(), group.rows, weights.data());
      coordinates_.transform_gram(gram);
      for (Index j = 0; j < stride; ++j) axpy(1, gram.column(j).first(j + 1), blocks[k].column(j));
    });
  };
  const double weight =
      for_each_group(*this, point, outputs, {{0, rows()}, every}, &LossBlock::curvature, add_group);
  for (Matrix& block : blocks) scale_by(weight > 0 ? 1 / weight : 0, block.values());
  return blocks;
}

Matrix LinearObjective::hessian_root(std::span<const double> point, std::span<const Index> columns,
                                     double least_curvature) const {
  const ChosenColumns chosen(data_, coordinates_, columns);
  const Index stride = chosen.coordinates.stride();
  QrAccumulator total(chosen.coordinates.size());
  const auto add_group = [&](const RowGroup& group) {
    for_each_pair(group, has_classes(family_.traits), least_curvature,
                  [&](Index k, Index l, const double* weights) {
                    Matrix root =
                        gram_root(chosen.data, chosen.coordinates.scaling(), group.rows, weights);
                    chosen.coordinates.transform_rows(root);
                    Matrix pair(stride, chosen.coordinates.size());
                    for (Index j = 0; j < stride; ++j) {
                      axpy(1, root.column(j), pair.column(k * stride + j));
                      if (k != l) axpy(-1, root.column(j), pair.column(l * stride + j));
                    }
                    total.update(pair);
                  });
  };
  const double weight = for_each_group(*this, point, coordinates_.outputs(), {{0, rows()}},
                                       &LossBlock::curvature, add_group);
  Matrix result = total.triangle();
  scale_by(1 / std::sqrt(weight), result.values());
  return result;
}

Matrix LinearObjective::gradient_products(std::span<const double> point,
                                          std::span<const Index> columns,
                                          const RowSample& sample) const {
  const ChosenColumns chosen(data_, coordinates_, columns);
  const Index stride = chosen.coordinates.stride();
  Matrix result(stride, chosen.coordinates.size());
  const auto add_group = [&](const RowGroup& group) {
    Vector weights(group.weights.size());
    for (Index k = 0; k < coordinates_.outputs(); ++k) {
      for (Index i = 0; i < std::ssize(weights); ++i)
        weights[i] = group.weights[i] * square(group.derivatives(i, k));
      Matrix gram =
          gram_matrix(chosen.data, chosen.coordinates.scaling(), group.rows, weights.data());
      chosen.coordinates.transform_gram(gram);
      for (Index j = 0; j < stride; ++j)
        axpy(1, gram.column(j).first(j + 1), result.column(k * stride + j));
    }
  };
  const double weight =
      for_each_group(*this, point, coordinates_.outputs(), sample, &LossBlock::gradient, add_group);
  if (weight > 0) scale_by(1 / weight, result.values());
  return result;
}

}  // namespace fastfit
