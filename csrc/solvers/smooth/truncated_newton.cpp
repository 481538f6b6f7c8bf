#include "solvers/smooth/truncated_newton.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "model/gathered_hessian.hpp"
#include "solvers/smooth/line_search.hpp"
#include "solvers/smooth/scored_point.hpp"

namespace fastfit {
namespace {
static double env(const char* n, double d) { const char* s = getenv(n); return s ? atof(s) : d; }

constexpr Index kMostProductsInStep = 1000;

// Returns whether the result is final.
bool take_steps(ScoredPoint& point, double most_products, const Problem& problem,
                const Options& options, Progress& progress) {
  GatheredHessian hessian(point.rows(), problem.coordinates, point.ridge());
  Table step(point.gradient().size());
  double products = 0;
  double best_optimality = INFINITY;
  int idle_steps = 0;
  const bool verbose = env("V", 0);
  double last_gain = INFINITY;
  for (;;) {
    const double optimality = point.optimality();
    if (!progress.record(options.callback ? point.variables() : Vector(), point.value(), optimality)) {
      if (verbose) printf("products %g ", products), fflush(stdout);
      return true;
    }
    if (products > most_products) return false;

    CgLimits limits{.tolerance = std::max(env("LT", 1e-4), env("FT", 0.3) * options.tol / optimality),
                    .most_steps = kMostProductsInStep};
    limits.tolerance = std::max(limits.tolerance, std::min(env("RT", 0), pow(last_gain / std::abs(point.value()), env("RP", .25))));
    limits.least_gain = std::min(env("NG", .1), pow(last_gain / std::abs(point.value()), env("NP", .25)));
    const CgOutcome found = hessian.find_step(point.gradient(), limits, step);
    products += found.steps + 2;
    const double before = point.value();
    const double noise = point.noise();
    const double length = point.search(step, env("SL", .1));
    last_gain = found.gain;
    if (env("V", 0) > 1) printf("  opt %.1e cg %ld gain %.1e t %.2f f %.10g\n", optimality, found.steps, found.gain / before, length, point.value());
    if (!(length > 0)) return false;

    const bool gained = point.value() < before - noise || optimality < 0.9 * best_optimality;
    best_optimality = std::min(best_optimality, optimality);
    idle_steps = gained ? 0 : idle_steps + 1;
    if (idle_steps == 3) return false;
  }
}

}  // namespace

Result truncated_newton(const Solver& other, double most_products, const Problem& problem,
                        Vector start, const Options& options) {
  std::unique_ptr<ScoredPoint> point = ScoredPoint::of(problem, start);
  if (!point) return other(problem, std::move(start), options);
  start = Vector();
  Progress progress(options);
  const bool is_final = take_steps(*point, most_products, problem, options, progress);
  Result result = std::move(progress.result());
  point->store(result);
  point.reset();
  if (is_final) return result;
  Options rest = options;
  rest.max_iter -= result.iterations;
  Result later = other(problem, std::move(result.x), rest);
  return continued(std::move(result), std::move(later));
}

}  // namespace fastfit
