#include "solvers/diagnostics/score_test.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "linalg/cholesky.hpp"
#include "linalg/triangular.hpp"
#include "moments/normal_factor.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// The objective's relative excess is about the statistic, so this leaves a hundredfold margin.
constexpr double kLargestStatistic = 1e-8;
// A loose tol is the caller's choice. It has been met if the statistic is within this factor of
// what independent columns would give.
constexpr double kLargestAmplification = 100;
constexpr double kJitter = 1e-13;
// Products of this many columns have a factor that takes a fraction of a second. More are tested in
// batches, which hides a dependency between two of them.
constexpr Index kMostColumns = 2500;
constexpr Index kBatchColumns = 256;

// The test of one output, on variables scaled so that B has a unit diagonal.
class OutputTest {
 public:
  OutputTest(const Problem& problem, const Result& fit, std::span<const Index> columns,
             const Matrix& products, Index output, const Vector& noise)
      : columns_(columns), gradient_(products.rows()), noise_(products.rows()) {
    const Coordinates& coordinates = problem.coordinates;
    const Index size = products.rows();
    const double mean_square = square(fit.derivative_rms) / coordinates.outputs();
    const Vector violations = problem.penalty.violations(fit.x, fit.gradient);
    const double per_curvature = mean_square / typical_curvature(problem.loss, problem.z_scale);
    std::vector<Index> variables(columns.begin(), columns.end());
    variables.push_back(coordinates.features());
    Matrix b(size, size);
    problem.penalty.ridge_blocks().add_to(b, variables);
    Vector scales(size);
    for (Index i = 0; i < size; ++i) {
      const Index j = variables[i];
      const Index at = output * coordinates.stride() + j;
      const double violation = violations[at];
      const double ridge = (problem.penalty.ridge()[at] + b(i, i)) * per_curvature;
      const double diagonal = std::max(products(i, output * size + i), 0.0) + ridge;
      // The floor leaves no violation hidden in a column whose rows have no derivative at all.
      scales[i] = 1 / std::sqrt(std::max(diagonal, 1e-60 * mean_square));
      for (Index k = 0; k < i; ++k)
        b(k, i) =
            (products(k, output * size + i) + b(k, i) * per_curvature) * scales[k] * scales[i];
      b(i, i) = 1;
      gradient_[i] = violation * scales[i];
      noise_[i] = noise[j] * scales[i];
      independent_ += square(violation * coordinates.unit_over_deviation(j)) / mean_square;
    }
    factor_ = regularized_cholesky(b, kJitter);
  }

  void add_to(ScoreTest& test) const {
    Vector step = gradient_;
    solve_normal(factor_, step);
    const double limit = std::max(kLargestStatistic, kLargestAmplification * independent_);
    if (!(dot(step, gradient_) <= limit)) add_main_columns(step, test.failed);

    const Vector dependency = null_part(irregular_vector(factor_.cols()));
    if (!(norm(dependency) > 1e-4)) return;
    add_main_columns(dependency, test.dependent);
    // The jitter hides the gain along a dependency, so there only rounding may be left.
    const Vector downhill = null_part(gradient_);
    double rounding = 0;
    for (Index i = 0; i < std::ssize(downhill); ++i) rounding += square(downhill[i] * noise_[i]);
    if (dot(downhill, gradient_) > std::sqrt(rounding)) add_main_columns(downhill, test.failed);
  }

 private:
  // What B takes to about the jitter or less, by inverse iteration.
  Vector null_part(Vector v) const {
    for (int round = 0; round < 3; ++round) {
      solve_normal(factor_, v);
      scale_by(kJitter, v);
    }
    return v;
  }

  void add_main_columns(const Vector& direction, std::vector<Index>& found) const {
    const double largest = largest_magnitude(std::span(direction).first(columns_.size()));
    for (Index i = 0; i < std::ssize(columns_); ++i) {
      if (!(std::abs(direction[i]) < 0.01 * largest)) found.push_back(columns_[i]);
    }
  }

  std::span<const Index> columns_;
  Vector gradient_;
  Vector noise_;
  double independent_ = 0;  // The statistic if B were what the solvers take it for.
  Matrix factor_;
};

// What rounding adds to each variable's gradient.
Vector gradient_noise(const Problem& problem, const Shape& shape, const Result& fit) {
  const Coordinates& coordinates = problem.coordinates;
  const Vector of_columns = column_noise(shape, coordinates.summary(), true);
  // A gradient from moments is rounded in every direction alike.
  const double of_moments = problem.objective.reads_rows() ? 0 : 1e-14 * norm(fit.x);
  Vector noise(coordinates.stride(), 1e-14 * fit.derivative_rms + of_moments);
  for (Index j = 0; j < coordinates.features(); ++j) {
    if (!coordinates.is_free(j)) continue;
    const double share = of_columns[j] / std::sqrt(coordinates.summary().squares[j]);
    noise[j] = share * fit.derivative_rms + of_moments;
  }
  return noise;
}

ScoreTest test_on(const RowSample& sample, const Problem& problem, const Result& fit,
                  std::span<const Index> columns, const Vector& noise) {
  const Matrix products = problem.objective.gradient_products(fit.x, columns, sample);
  ScoreTest test;
  for (Index k = 0; k < problem.coordinates.outputs(); ++k)
    OutputTest(problem, fit, columns, products, k, noise).add_to(test);
  return test;
}

// With four rows a column, a sample's statistic is about a third too large, which errs on the safe
// side.
Index sampling_interval(const Problem& problem, std::span<const Index> columns) {
  return problem.objective.rows() / std::max<Index>(2048, 4 * std::ssize(columns));
}

// Two samples clear most data. No row is in both, so none can stand in for those left out.
bool passes_on_samples(const Problem& problem, const Result& fit, std::span<const Index> columns,
                       const Vector& noise) {
  const Index rows = problem.objective.rows();
  const Index every = sampling_interval(problem, columns);
  if (every < 4 || !problem.objective.can_sample()) return false;
  return std::ranges::all_of(std::array{Index{0}, every / 2 * kPanelRows}, [&](Index first) {
    const ScoreTest test = test_on({{first, rows}, every}, problem, fit, columns, noise);
    return test.failed.empty() && test.dependent.empty();
  });
}

}  // namespace

bool passes_cheap_score_test(const Problem& problem, const Shape& shape, const Result& fit,
                             std::span<const Index> columns) {
  const Objective& objective = problem.objective;
  const Index every = std::max<Index>(sampling_interval(problem, columns), 1);
  // There are two samples, and score_test() will take them again.
  return 4 * objective.output_blocks_cost(every) < objective.pass_cost(1) &&
         passes_on_samples(problem, fit, columns, gradient_noise(problem, shape, fit));
}

ScoreTest score_test(const Problem& problem, const Shape& shape, const Result& fit,
                     std::span<const Index> columns) {
  ScoreTest all;
  if (fit.derivative_rms == 0) return all;
  const Vector noise = gradient_noise(problem, shape, fit);
  const Index count = std::ssize(columns);
  const bool at_once = count * count * problem.coordinates.outputs() <= kMostColumns * kMostColumns;
  for_each_block({0, count}, at_once ? count : kBatchColumns, [&](Range range) {
    const auto batch = columns.subspan(range.begin, range.size());
    if (passes_on_samples(problem, fit, batch, noise)) return;
    const ScoreTest test = test_on({{0, problem.objective.rows()}}, problem, fit, batch, noise);
    all.failed = sorted_union(std::move(all.failed), test.failed);
    all.dependent = sorted_union(std::move(all.dependent), test.dependent);
  });
  return all;
}

}  // namespace fastfit
