#include "solvers/descent/model_hessian.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "design/passes/gram.hpp"
#include "model/curvature/level_curvature.hpp"
#include "model/families/several_targets.hpp"
#include "solvers/descent/working_set.hpp"
#include "solvers/solver.hpp"

namespace fastfit {
namespace {

// Several targets share one output's matrix.
class DenseHessian final : public ModelHessian {
 public:
  DenseHessian(Matrix upper, Index size) : matrix_(std::move(upper)), size_(size) {
    mirror_upper(matrix_);
  }

  Vector multiply(const Vector& v) const override {
    const Index width = matrix_.cols();
    const Index used = size_ - std::ranges::count(v, 0.0);
    Vector product(size_);
    for_each_chunk(partition_by_cost(width, used / 4, 32 * kStrip), [&](Range rows) {
      for (Index j = 0; j < width; ++j) {
        const auto column = matrix_.column(j).subspan(rows.begin, rows.size());
        for (Index first = 0; first < size_; first += width) {
          if (v[first + j] != 0)
            axpy(v[first + j], column, std::span(product).subspan(first + rows.begin));
        }
      }
    });
    return product;
  }

  double diagonal(Index variable) const override {
    return matrix_(variable % matrix_.cols(), variable % matrix_.cols());
  }

  Matrix block(std::span<const Index> variables) const override {
    const Index width = matrix_.cols();
    Matrix upper(std::ssize(variables), std::ssize(variables));
    for (Index j = 0; j < upper.cols(); ++j) {
      const Index first = variables[j] / width * width;
      for (Index i = 0; i <= j; ++i) {
        const Index row = variables[i] - first;
        if (row >= 0 && row < width) upper(i, j) = matrix_(row, variables[j] - first);
      }
    }
    return upper;
  }

  double product_cost(Index variables) const override { return 0.2 * variables * matrix_.cols(); }
  double block_cost(Index variables) const override { return square(variables); }
  void learn(const Vector& step, const Vector& change) override {
    learn_from_step(matrix_, step, change);
  }

 private:
  Matrix matrix_;
  Index size_;
};

class LevelHessian final : public ModelHessian {
 public:
  LevelHessian(SparseGram gram, const Coordinates& coordinates)
      : gram_(std::move(gram)), coordinates_(coordinates), diagonal_(coordinates.size(), 1.0) {
    for (Index at = 0; at < gram_.pattern->size(); ++at) {
      const Index j = gram_.pattern->columns[at];
      diagonal_[j] = gram_.diagonal[at] *
                     (j < coordinates.features() ? square(coordinates.scaled_coefficient(j)) : 1);
    }
  }

  Vector multiply(const Vector& v) const override {
    const std::vector<std::int32_t>& columns = gram_.pattern->columns;
    return in_variables(coordinates_, v, [&](Vector scaled) {
      Vector by_position(columns.size());
      for (Index at = 0; at < std::ssize(columns); ++at) by_position[at] = scaled[columns[at]];
      const Vector product = gram_.multiply(by_position, gram_.diagonal);
      for (Index at = 0; at < std::ssize(columns); ++at) scaled[columns[at]] = product[at];
      return scaled;
    });
  }

  double diagonal(Index variable) const override { return diagonal_[variable]; }
  Matrix block(std::span<const Index> /*variables*/) const override { return {}; }

  std::unique_ptr<Preconditioner> solver(const Vector& ridge,
                                         const RidgeBlocks& blocks) const override {
    return curvature_of_blocks(coordinates_, {gram_}, ridge, blocks);
  }

  double product_cost(Index /*variables*/) const override { return 2.0 * std::ssize(gram_.values); }
  double block_cost(Index /*variables*/) const override { return INFINITY; }

 private:
  SparseGram gram_;
  const Coordinates& coordinates_;
  Vector diagonal_;
};

class RowHessian final : public ModelHessian {
 public:
  RowHessian(const Dataset& data, const RoundedColumns* rounded, const Coordinates& coordinates,
             const Family& family, const Vector& x)
      : data_(data),
        rounded_(rounded),
        coordinates_(coordinates),
        are_classes_(has_classes(family.traits)),
        curvatures_(padded(data.rows()), coordinates.outputs()) {
    LinearObjective(data, coordinates, family)
        .scan(x, {{0, data.rows()}}, [&](Index place, const LossBlock& block, const double* w) {
          for (Index k = 0; k < coordinates.outputs(); ++k) {
            for (Index i = 0; i < block.rows; ++i) {
              // A loss that is not convex gets the model of one that is.
              const double found = std::max(block.curvature[k * block.stride + i], 0.0);
              curvatures_(place + i, k) = w && w[i] == 0 ? 0 : found;
            }
          }
        });
    for (Index k = 0; k < coordinates.outputs(); ++k) {
      const Vector own = row_shares(k);
      typical_.push_back(total_weight(own.data(), data.rows()));
    }
  }

  Vector multiply(const Vector& v) const override {
    return hessian_product(rounded_ ? rounded_->data() : data_,
                           rounded_ ? rounded_->coordinates() : coordinates_, curvatures_,
                           are_classes_, v);
  }

  Product multiply_on(std::span<const Index> variables) const override {
    if (rounded_) return ModelHessian::multiply_on(variables);
    const auto set = std::make_shared<WorkingSet>(data_, coordinates_, columns_of(variables));
    return [this, set](const Vector& v) {
      return set->extended(hessian_product(set->data(), set->coordinates(), curvatures_,
                                           are_classes_, set->restricted(v)));
    };
  }

  // The variables are standardised.
  double diagonal(Index variable) const override {
    return typical_[variable / coordinates_.stride()];
  }

  // Without the products between classes.
  Matrix block(std::span<const Index> variables) const override {
    const std::vector<Index> columns = columns_of(variables);
    const std::unique_ptr<Design> view = data_.x.view(columns);
    const Coordinates chosen = coordinates_.select(columns);
    const Index stride = coordinates_.stride();
    std::vector<Index> places(variables.size());
    for (Index i = 0; i < std::ssize(variables); ++i)
      places[i] = std::ranges::lower_bound(columns, variables[i] % stride) - columns.begin();
    Matrix upper(std::ssize(variables), std::ssize(variables));
    Matrix gram;
    for (Index k = 0; k < coordinates_.outputs(); ++k) {
      if (k == 0 || are_classes_) {
        gram = gram_matrix({*view, {}, std::nullopt, data_.centre}, chosen.scaling(),
                           {{0, data_.rows()}}, row_shares(k).data());
        chosen.transform_gram(gram);
      }
      for (Index j = 0; j < upper.cols(); ++j) {
        for (Index i = 0; i <= j && variables[j] / stride == k; ++i) {
          if (variables[i] / stride != k) continue;
          upper(i, j) = gram(std::min(places[i], places[j]), std::max(places[i], places[j]));
        }
      }
    }
    return upper;
  }

  double product_cost(Index variables) const override {
    // The rounded copy is read whole, at four times the speed.
    return data_.rows() * data_.x.product_time(coordinates_.outputs()) *
           (rounded_ ? 0.25 : share_of(variables));
  }
  double block_cost(Index variables) const override {
    return data_.rows() * data_.x.gram_time() * square(share_of(variables)) *
           coordinates_.outputs();
  }

 private:
  double share_of(Index variables) const {
    return static_cast<double>(variables) / coordinates_.size();
  }

  // Of one output's own curvature.
  Vector row_shares(Index output) const {
    Vector shares(round_up(data_.rows(), kPanelRows), 1.0);
    if (data_.weights) kernels().to_doubles(data_.weights->values, data_.rows(), shares.data());
    const double unit = 1 / coordinates_.summary().weight;
    const auto found = curvatures_.column(output);
    for (Index i = 0; i < data_.rows(); ++i)
      shares[i] *= unit * found[i] * (are_classes_ ? 1 - found[i] : 1);
    return shares;
  }

  // Ascending, and at least one.
  std::vector<Index> columns_of(std::span<const Index> variables) const {
    std::vector<Index> columns;
    for (const Index at : variables) {
      if (const Index j = at % coordinates_.stride(); j < coordinates_.features())
        columns.push_back(j);
    }
    if (columns.empty()) columns.push_back(0);
    return sorted_union(std::move(columns), {});
  }

  const Dataset& data_;
  const RoundedColumns* rounded_;
  const Coordinates& coordinates_;
  bool are_classes_;
  Matrix curvatures_;
  Vector typical_;  // For each output.
};

}  // namespace

std::unique_ptr<ModelHessian> dense_hessian(const Objective& objective, const Vector& x) {
  return std::make_unique<DenseHessian>(objective.hessian(x, 1), std::ssize(x));
}

std::unique_ptr<ModelHessian> level_hessian(const Objective& objective,
                                            const Coordinates& coordinates, const Vector& x,
                                            double imbalance) {
  return std::make_unique<LevelHessian>(
      std::move(objective.sparse_hessians(x, {0, 1}, imbalance)[0]), coordinates);
}

std::unique_ptr<ModelHessian> row_hessian(const Dataset& data, const RoundedColumns* rounded,
                                          const Coordinates& coordinates, const Family& family,
                                          const Vector& x) {
  return std::make_unique<RowHessian>(data, rounded, coordinates, family, x);
}

// A path keeps moving one way, so this is just what its next steps need.
bool learn_from_step(Matrix& hessian, const Vector& step, const Vector& change) {
  const Vector predicted = symmetric_product(hessian, step);
  const double found = dot(step, change);
  const double expected = dot(step, predicted);
  if (!(found > 0.01 * expected && expected > 0)) return false;
  for (Index j = 0; j < hessian.cols(); ++j) {
    axpy(change[j] / found, change, hessian.column(j));
    axpy(-predicted[j] / expected, predicted, hessian.column(j));
  }
  return true;
}

}  // namespace fastfit
