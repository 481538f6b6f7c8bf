// Block coordinate descent on the Gram matrix of a working set of features. A pass over X certifies
// each solution, and shows which features the set lacks.
#include "solvers/descent/multi_task.hpp"

#include <algorithm>

#include "design/passes/gram.hpp"
#include "design/passes/products.hpp"
#include "runtime/errors.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

// The Gram matrix of so many features costs about as much as a few passes.
constexpr Index kLeastNewFeatures = 128;

struct Strength {
  double l1;
  double l2;
};

// The matrices have a row for each target and a column for each feature.
struct Point {
  Matrix coef;
  Matrix correlation;  // Xᵀ·residuals, as a weighted mean.
  double squares;      // Of the residuals, likewise.
};

// The lesser of two bounds: from the residuals scaled into the L1 term's dual ball, and from the
// residuals as they are, which a ridge allows.
double duality_gap(const Point& point, Strength strength) {
  const auto [l1, l2] = strength;
  double group_norms = 0, ridge = 0, inner_product = 0, largest = 0, excess = 0;
  Vector slope(point.coef.rows());
  for (Index j = 0; j < point.coef.cols(); ++j) {
    const auto coef = point.coef.column(j), correlation = point.correlation.column(j);
    group_norms += norm(coef);
    ridge += l2 * dot(coef, coef);
    inner_product += dot(coef, correlation);
    excess += square(std::max(norm(correlation) - l1, 0.0));
    std::ranges::copy(correlation, slope.begin());
    axpy(-l2, coef, slope);
    largest = std::max(largest, norm(slope));
  }
  const double scale = largest > l1 ? l1 / largest : 1;
  double gap = (point.squares + ridge) * square(1 - scale) / 2 + l1 * group_norms -
               scale * (inner_product - ridge);
  if (l2 > 0) gap = std::min(gap, l1 * group_norms + ridge / 2 + excess / (2 * l2) - inner_product);
  return std::max(gap, 0.0);
}

void sweep(const Matrix& gram, Strength strength, Point& point) {
  Vector step(point.coef.rows());
  for (Index j = 0; j < point.coef.cols(); ++j) {
    const auto coef = point.coef.column(j);
    std::ranges::copy(point.correlation.column(j), step.begin());
    axpy(gram(j, j), coef, step);
    const double length = norm(step);
    scale_by(length > strength.l1 ? (1 - strength.l1 / length) / (gram(j, j) + strength.l2) : 0,
             step);
    axpy(-1, coef, step);
    if (dot(step, step) == 0) continue;
    point.squares += gram(j, j) * dot(step, step) - 2 * dot(step, point.correlation.column(j));
    axpy(1, step, coef);
    for (Index i = 0; i < point.coef.cols(); ++i) {
      const double product = gram(i, j);
      for (Index k = 0; k < point.coef.rows(); ++k) point.correlation(k, i) -= product * step[k];
    }
  }
}

class Solver {
 public:
  explicit Solver(const Dataset& data)
      : data_(data),
        point_{Matrix(data.target_count(), data.features()),
               Matrix(data.target_count(), data.features()), 0} {
    move_to(point_.coef);
  }

  const Point& point() const { return point_; }

  void move_to(const Matrix& coef) {
    point_.coef = coef;
    std::vector<Index> support;
    for (Index j = 0; j < coef.cols(); ++j) {
      if (norm(coef.column(j)) > 0) support.push_back(j);
    }
    extend_set(support);
    evaluate();
  }

  // Returns the sweeps that it took.
  Index solve(Strength strength, double goal, Index max_sweeps) {
    Index sweeps = 0;
    while (sweeps < max_sweeps && duality_gap(point_, strength) > goal) {
      extend_set(violators(strength.l1));
      Point part{columns_in_set(point_.coef), columns_in_set(point_.correlation), point_.squares};
      do {
        check_interrupt();
        sweep(gram_, strength, part);
      } while (++sweeps < max_sweeps && duality_gap(part, strength) > goal / 2);
      for (Index i = 0; i < std::ssize(set_); ++i) {
        std::ranges::copy(part.coef.column(i), point_.coef.column(set_[i]).begin());
        std::ranges::copy(part.correlation.column(i), point_.correlation.column(set_[i]).begin());
      }
      point_.squares = part.squares;
      if (std::ssize(set_) < data_.features()) evaluate();
    }
    return sweeps;
  }

 private:
  // The features to add if any outside the set would leave zero: those nearest to doing so.
  std::vector<Index> violators(double l1) const {
    std::vector<std::pair<double, Index>> outside;
    for (Index j = 0; j < data_.features(); ++j) {
      if (!std::ranges::binary_search(set_, j))
        outside.emplace_back(-norm(point_.correlation.column(j)), j);
    }
    std::ranges::sort(outside);
    if (outside.empty() || -outside[0].first <= l1) return {};
    std::vector<Index> chosen(
        std::min(std::ssize(outside), std::max(kLeastNewFeatures, std::ssize(set_) / 2)));
    for (Index i = 0; i < std::ssize(chosen); ++i) chosen[i] = outside[i].second;
    return chosen;
  }

  void extend_set(const std::vector<Index>& features) {
    if (features.empty()) return;
    set_.insert(set_.end(), features.begin(), features.end());
    std::ranges::sort(set_);
    columns_ = data_.x.view(set_);
    const Dataset part(*columns_, {}, data_.weights, false);
    gram_ = gram_matrix(part, Scaling(part.width()));
    mirror_upper(gram_);
    scale_by(1 / gram_(part.ones(), part.ones()), gram_.values());
    for (Index j = 0; j < part.features(); ++j) {
      if (!std::isfinite(gram_(j, j))) throw NonFinite();
    }
  }

  Matrix columns_in_set(const Matrix& all) const {
    Matrix some(all.rows(), std::ssize(set_));
    for (Index i = 0; i < some.cols(); ++i)
      std::ranges::copy(all.column(set_[i]), some.column(i).begin());
    return some;
  }

  void evaluate() {
    const Index targets = data_.target_count();
    const Vector no_shift(padded(data_.features()));
    Matrix residuals = predict(no_shift);
    double squares = 0;
    double weight = 0;
    for (Index k = 0; k < targets; ++k) {
      const auto sums = to_weighted_residuals(k, residuals.column(k));
      squares += sums.first;
      weight = sums.second;
    }
    const Matrix correlation = project(data_.x, no_shift, residuals);
    point_.squares = squares / weight;
    for (Index k = 0; k < targets; ++k) {
      const auto own = correlation.column(k).first(data_.features());
      if (!std::isfinite(squares + dot(own, own))) throw NonFinite();
      for (Index j = 0; j < data_.features(); ++j) point_.correlation(k, j) = own[j] / weight;
    }
  }

  Matrix predict(const Vector& no_shift) const {
    const Index targets = data_.target_count();
    if (set_.empty()) return {padded(data_.rows()), targets};
    Matrix coef(padded(std::ssize(set_)), targets);
    for (Index k = 0; k < targets; ++k) {
      for (Index i = 0; i < std::ssize(set_); ++i) coef(i, k) = point_.coef(k, set_[i]);
    }
    return multiply(*columns_, no_shift, coef);
  }

  // Turns predictions into weight·residual. Returns the weighted squares, and the weight.
  std::pair<double, double> to_weighted_residuals(Index k, std::span<double> values) const {
    using Sums = std::pair<double, double>;
    const auto sum_chunk = [&](Range chunk) {
      Sums sums;
      double targets[kPanelRows], weights[kPanelRows];
      for (Index first = chunk.begin; first < chunk.end; first += kPanelRows) {
        const Range rows{first, std::min(first + kPanelRows, chunk.end)};
        const double* y = data_.read_beside_x(data_.target(k), rows, targets);
        const double* roots = data_.root_weights(rows, weights);
        for (Index i = 0; i < rows.size(); ++i) {
          const double weight = roots ? square(roots[i]) : 1, residual = y[i] - values[first + i];
          values[first + i] = weight * residual;
          sums = {sums.first + weight * square(residual), sums.second + weight};
        }
      }
      return sums;
    };
    return reduce_chunks(
        partition_by_cost(data_.rows(), 4, kPanelRows), sum_chunk,
        [](Sums& a, const Sums& b) { a = {a.first + b.first, a.second + b.second}; });
  }

  const Dataset& data_;
  Point point_;
  std::vector<Index> set_;  // Ascending. It holds every feature that is not zero.
  std::unique_ptr<Design> columns_;
  Matrix gram_;
};

}  // namespace

MultiTaskPath multi_task_path(const Dataset& data, const MultiTaskRequest& request,
                              const Matrix& start) {
  Solver solver(data);
  MultiTaskPath path;
  path.alphas = request.alphas;
  path.null_objective = solver.point().squares / 2;
  if (request.are_relative) {
    double largest = 1e-15;
    for (Index j = 0; j < data.features(); ++j)
      largest = std::max(largest, norm(solver.point().correlation.column(j)));
    // A ridge has no such alpha.
    scale_by(largest / std::max(request.l1_ratio, 1e-3), path.alphas);
  }
  if (norm(start.values()) > 0) solver.move_to(start);
  for (const double alpha : path.alphas) {
    const Strength strength{alpha * request.l1_ratio, alpha * (1 - request.l1_ratio)};
    path.sweeps.push_back(
        solver.solve(strength, request.tol * path.null_objective, request.max_sweeps));
    path.gaps.push_back(duality_gap(solver.point(), strength));
    const auto coef = solver.point().coef.values();
    path.coefs.insert(path.coefs.end(), coef.begin(), coef.end());
  }
  return path;
}

}  // namespace fastfit
