#include "solvers/smooth/gradient_steps.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

double scheduled(double rate, const Options& options, const Result& result) {
  return rate / (1 + options.decay * result.iterations);
}

// Noise may leave a result a little above its start, but not above twice that and the zero point's.
Result with_divergence_checked(const Problem& problem, Result result) {
  if (result.stop == Stop::max_iter && result.objective > result.history.front()) {
    const double usual =
        std::max(result.history.front(), problem.at(Vector(result.x.size())).value);
    if (result.objective > usual + std::abs(usual)) result.stop = Stop::diverged;
  }
  return result;
}

// The Hessian's largest eigenvalue, by power iteration on differences of gradients.
double largest_curvature(const Problem& problem, const Point& point) {
  const double reach = 0.01 * problem.z_scale;
  Vector direction = irregular_vector(std::ssize(point.x));
  double curvature = 0;
  for (int step = 0; step < 5 && norm(direction) > 0; ++step) {
    const Point probe = problem.at(moved(point.x, reach / norm(direction), direction));
    direction = moved(probe.gradient, -1, point.gradient);
    curvature = norm(direction) / reach;
  }
  return std::max(curvature, problem.loss.curvature);
}

// Large tables are shuffled in runs of a cache line's rows, which read several times faster.
std::vector<Range> row_runs(Index rows, Index batch_size) {
  std::vector<Range> runs;
  const Index length = rows >= 1 << 16 && batch_size % (4 * kStrip) == 0 ? kStrip : 1;
  for_each_block({0, rows}, length, [&](Range run) { runs.push_back(run); });
  return runs;
}

}  // namespace

Result fixed_rate_descent(const Problem& problem, Vector start, const Options& options) {
  Progress progress(options);
  Point point = problem.at(std::move(start));
  while (progress.record(problem, point)) {
    const double rate = scheduled(options.learning_rate.value_or(0), options, progress.result());
    point = problem.at(moved(point.x, -rate, problem.coordinates.own_units_step(point.gradient)));
  }
  return with_divergence_checked(problem, std::move(progress.result()));
}

Result stochastic_descent(const Problem& problem, Vector start, const Options& options) {
  const Index batch_size = std::min(options.batch_size, problem.objective.rows());
  std::vector<Range> runs = row_runs(problem.objective.rows(), batch_size);
  const Index runs_per_batch = batch_size / runs[0].size();
  std::mt19937_64 random(options.seed);
  Progress progress(options);
  Point point = problem.at(std::move(start));
  // A batch's curvature exceeds the whole's by up to the trace over the batch size.
  const double excess = problem.loss.curvature * problem.coordinates.stride() / batch_size;
  double rate = options.learning_rate
                    ? *options.learning_rate
                    : (1 - options.momentum) / (largest_curvature(problem, point) + excess);
  Vector x = point.x;
  Vector velocity(x.size());
  while (progress.record(problem, point)) {
    // Fisher and Yates's shuffle, written out because std::shuffle differs between libraries.
    for (std::size_t i = runs.size(); i > 1; --i) std::swap(runs[i - 1], runs[random() % i]);
    Vector mean(x.size());
    // Batches are equal in size: a small last one would end each pass on a noisy step.
    const Index batches = ceil_div(std::ssize(runs), runs_per_batch);
    for (Index b = 0; b < batches; ++b) {
      const auto edge = [&](Index k) { return runs.begin() + k * std::ssize(runs) / batches; };
      Vector step =
          problem.add_ridge(problem.objective.evaluate_batch(x, {edge(b), edge(b + 1)}), x)
              .gradient;
      if (options.learning_rate) step = problem.coordinates.own_units_step(step);
      velocity = moved(step, options.momentum, velocity);
      axpy(-scheduled(rate, options, progress.result()), velocity, x);
      axpy(1.0 / batches, x, mean);
    }
    Point next = problem.at(options.learning_rate ? x : mean);
    if (!options.learning_rate && !(next.value < point.value)) {
      rate *= 0.7;
      if (!(next.value <= progress.result().history.front())) {  // Worse than the start: go back.
        x = point.x;
        std::ranges::fill(velocity, 0.0);
        continue;
      }
    }
    point = std::move(next);
  }
  return with_divergence_checked(problem, std::move(progress.result()));
}

}  // namespace fastfit
