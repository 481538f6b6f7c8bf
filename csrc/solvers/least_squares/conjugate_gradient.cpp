#include "solvers/least_squares/conjugate_gradient.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "model/coordinates.hpp"
#include "runtime/partition.hpp"
#include "solvers/least_squares/sparse_ridge.hpp"

namespace fastfit {
namespace {

struct TwoSums {
  double first = 0;
  double second = 0;

  void merge(const TwoSums& other) {
    first += other.first;
    second += other.second;
  }
};

// Each loop over the rows or the columns does all that it can at once, on all threads.
class Cgls {
 public:
  Cgls(const Dataset& data, const ColumnSummary& summary, Index target, double alpha)
      : data_(data),
        ridge_(alpha / summary.weight),
        coordinates_(data, summary, 1, 0, {Vector(data.x.cols(), ridge_)}),
        shift_(data.x.shift_argument(coordinates_.scaling().shift)),
        columns_(partition_by_cost(data.x.cols(), kLoopCost)),
        rows_(partition_by_cost(data.rows(), kLoopCost)),
        shares_(padded(data.rows())),
        residual_(shares_.size()),
        change_(shares_.size()),
        x_(data.x.cols()),
        products_(padded(data.x.cols())),
        coef_(products_.size()) {
    const Index y = data.target(target);
    for_each_chunk(rows_, [&](Range chunk) {
      for (Index i = chunk.begin; i < chunk.end; ++i) {
        shares_[i] = (data.weights ? (*data.weights)[i] : 1) / summary.weight;
        if (shares_[i] == 0) continue;
        const double value =
            (data.targets[target][i] - summary.scaling.shift[y]) * summary.scaling.scale[y];
        residual_[i] = shares_[i] * (value - summary.offset[y]);
      }
    });
    total_ = std::reduce(residual_.begin(), residual_.end());
    y_deviation_ = std::sqrt(summary.squares[y] / summary.weight);
  }

  // Without column scaling the iterates stay in X's row space, and so tend to the least norm.
  // Returns whether the progress asks for more.
  bool run(bool scale_columns, Index most, Progress& progress) {
    metric_.assign(x_.size(), 0);
    double longest = 0;
    for (Index j = 0; j < coordinates_.features(); ++j) {
      if (!coordinates_.is_free(j)) continue;
      metric_[j] = scale_columns ? 1 : 1 / coordinates_.inverse_unit(j);
      longest = std::max(longest, metric_[j]);
    }
    for (double& entry : metric_) entry = entry > 0 ? square(entry / longest) : 0;
    direction_.assign(x_.size(), 0);
    descent_.resize(x_.size());
    double last_product = 1;
    for (Index step = 0; step < most; ++step) {
      const auto [squares, product] = find_descent();
      if (!progress.record({}, 0, y_deviation_ > 0 ? std::sqrt(squares) / y_deviation_ : 0))
        return false;
      advance(turn(product / last_product));
      last_product = product;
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
  // As partition_by_cost() takes it. The workers still spin from the last product, so tasks may be
  // short.
  static constexpr Index kLoopCost = 32;

  struct Line {
    double slope = 0;
    double intercept = 0;
    double coef_squares = 0;

    void merge(const Line& other) {
      slope += other.slope;
      intercept += other.intercept;
      coef_squares += other.coef_squares;
    }
  };

  // Returns the sum of its squares, plain and in the metric. The centred intercept is already
  // exact.
  TwoSums find_descent() {
    data_.x.project_all(shift_, {residual_.data(), 0, 1}, {products_.data(), 0, 1});
    return reduce_chunks(columns_, [&](Range chunk) {
      TwoSums squares;
      for (Index j = chunk.begin; j < chunk.end; ++j) {
        const double inverse = coordinates_.inverse_unit(j);
        const double product = std::exchange(products_[j], 0) - coordinates_.offset(j) * total_;
        const double descent = descent_[j] = product * inverse - ridge_ * inverse * inverse * x_[j];
        squares.merge({descent * descent, descent * metric_[j] * descent});
      }
      return squares;
    });
  }

  Line turn(double kept) {
    return reduce_chunks(columns_, [&](Range chunk) {
      Line line;
      for (Index j = chunk.begin; j < chunk.end; ++j) {
        const double direction = direction_[j] = metric_[j] * descent_[j] + kept * direction_[j];
        const double coef = coef_[j] = direction * coordinates_.inverse_unit(j);
        line.merge({descent_[j] * direction, -coordinates_.offset(j) * coef, coef * coef});
      }
      return line;
    });
  }

  // Leaves the change in the weighted fit. Returns its curvature and its sum.
  TwoSums find_change(double intercept) {
    const Design& x = data_.x;
    return reduce_chunks(partition_by_cost(x.rows(), x.row_cost() + 4, x.block_rows()),
                         [&](Range chunk) {
                           TwoSums sums;
                           for_each_block(chunk, x.block_rows(), [&](Range rows) {
                             std::fill_n(&change_[rows.begin], rows.size(), intercept);
                             x.multiply(rows, shift_, {coef_.data(), 0, 1},
                                        {&change_[rows.begin], 0, 1}, Ahead::whole);
                             for (Index i = rows.begin; i < rows.end; ++i) {
                               const double change = shares_[i] > 0 ? change_[i] : 0;
                               change_[i] = shares_[i] * change;
                               sums.merge({change_[i] * change, change_[i]});
                             }
                           });
                           return sums;
                         });
  }

  void advance(const Line& line) {
    const auto [fit_curvature, total_change] = find_change(line.intercept);
    const double curvature = fit_curvature + (ridge_ > 0 ? ridge_ * line.coef_squares : 0);
    if (!(curvature > 0)) return;
    const double length = line.slope / curvature;
    const auto add = [](const Partition& chunks, double factor, const Vector& from, Vector& to) {
      for_each_chunk(chunks, [&](Range chunk) {
        kernels().axpy(factor, &from[chunk.begin], &to[chunk.begin], chunk.size());
      });
    };
    add(columns_, length, direction_, x_);
    add(rows_, -length, change_, residual_);
    total_ -= length * total_change;
  }

  const Dataset& data_;
  double ridge_;
  Coordinates coordinates_;
  Shift shift_;
  Partition columns_;
  Partition rows_;
  Vector shares_;    // Weights that sum to one.
  Vector residual_;  // Times those.
  Vector change_;
  Vector x_;
  Vector products_;  // Zero between steps.
  Vector coef_;      // The direction, in X's units.
  Vector metric_;
  Vector descent_;
  Vector direction_;
  double total_ = 0;  // Of the residual.
  double y_deviation_ = 0;
};

}  // namespace

Result conjugate_gradient(const Dataset& data, const ColumnSummary& summary, Index target,
                          double alpha, const Options& options) {
  if (std::optional<Result> result = sparse_ridge(data, summary, target, alpha, options))
    return std::move(*result);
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
