#include "solvers/path.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/quadratic_objective.hpp"
#include "solvers/certify.hpp"
#include "solvers/class_shift.hpp"
#include "solvers/coordinate_descent.hpp"
#include "solvers/far_rows.hpp"
#include "solvers/screening.hpp"

namespace fastfit {
namespace {

using Report = std::function<void(Index, Result)>;

constexpr Index kFewVariables = 600;

// Solves on all columns where they are few, and on working sets otherwise.
class Follower {
 public:
  Follower(const Source& source, const Coordinates& coordinates, const Loss& loss,
           const ElasticNet& net, const std::optional<Moments>& moments, Index alphas, Vector start)
      : data_(source.data()), coordinates_(coordinates), loss_(loss), net_(net) {
    std::unique_ptr<Objective> stand_in;
    if (moments) stand_in = std::make_unique<QuadraticObjective>(*moments, coordinates);
    if (source.digest()) stand_in = source.objective(coordinates, loss);
    // Most of a long path has a small support. Working sets then save reading an X that is out of
    // cache: 1.7 times faster for the logistic path of 20,000 × 500.
    const bool long_and_large =
        alphas >= 10 && net.l1 > 0 && data_.rows() * data_.x.row_cost() > 2'000'000;
    if (stand_in || coordinates.size() <= (long_and_large ? 100 : kFewVariables)) {
      whole_ = std::make_unique<CoordinateDescent>(data_, coordinates, loss, std::move(stand_in),
                                                   std::move(start));
    } else {
      screening_ = std::make_unique<Screening>(data_, coordinates, loss, net, std::move(start));
    }
  }

  bool screens() const { return screening_ != nullptr; }
  const Objective* stand_in() const { return whole_ ? whole_->stand_in() : nullptr; }
  const Evaluation& evaluation() const {
    return whole_ ? whole_->evaluation() : screening_->evaluation();
  }

  void follow(const std::vector<Strength>& strengths, const Certificate& certificate,
              const Options& options, const Report& report) {
    Index k = 0;
    if (screening_) {
      // Each working set needs a new Hessian, while the whole keeps one. Changing over at half the
      // columns is 1.3 times faster than never, and than at a third, on the same path.
      const Index most = coordinates_.size() <= kFewVariables ? coordinates_.features() / 2
                                                              : coordinates_.features();
      k = screening_->follow(strengths, certificate, options, most, report);
      if (k == std::ssize(strengths)) return;
      whole_ = std::make_unique<CoordinateDescent>(data_, coordinates_, loss_, nullptr,
                                                   screening_->point());
      screening_.reset();
    }
    for (; k < std::ssize(strengths); ++k) {
      report(k, whole_->solve(Penalty(net_, strengths[k], coordinates_), certificate, options));
    }
  }

 private:
  const Dataset& data_;
  const Coordinates& coordinates_;
  const Loss& loss_;
  const ElasticNet& net_;
  std::unique_ptr<CoordinateDescent> whole_;
  std::unique_ptr<Screening> screening_;
};

void ignore(Index /*position*/, const Result& /*result*/) {}

// The l1 at which the first penalised coefficient leaves zero.
double first_entry(const Coordinates& coordinates, const ElasticNet& net, const Evaluation& null) {
  double largest = 0;
  for (const double level :
       entry_levels(coordinates, Penalty(net, {1, 0}, coordinates), null.gradient)) {
    if (std::isfinite(level)) largest = std::max(largest, level);
  }
  return largest;
}

Vector geometric_alphas(const Grid& grid, double first) {
  if (!(first > 0))
    return Vector(grid.count, 1e-15);  // As scikit-learn does: any alpha gives zeros.
  Vector alphas(grid.count, first);
  for (Index k = 1; k < grid.count; ++k) alphas[k] *= std::pow(grid.eps, k / (grid.count - 1.0));
  return alphas;
}

// Coordinate descent's certificate compares a violation with the penalty, but settles for this
// share of the rows' loss derivatives where the penalty is weaker.
constexpr double kSettledViolation = 3e-10;

// Which of a path's results the solver's own certificate is not enough for.
class CertificateLimits {
 public:
  CertificateLimits(const ElasticNet& net, const Coordinates& coordinates, const LossTraits& loss,
                    const Certificate& certificate, double tol)
      : curvature_(loss.curvature), null_objective_(certificate.null_objective), tol_(tol) {
    const Penalty unit(net, {1, 1}, coordinates);
    for (Index j = 0; j < coordinates.features(); ++j) {
      if (!coordinates.is_free(j)) continue;
      weakest_ = {std::min(weakest_.l1, unit.l1[j]), std::min(weakest_.l2, unit.l2[j])};
    }
  }

  // The squared loss's gap is relative to the null model, and so is the rounding of its moments. A
  // row of totals can make that objective many powers of ten larger than the fit's.
  bool dwarfed_by_null(const Result& result) const {
    const double error = (result.optimality + 1e-9) * null_objective_;
    return result.stop == Stop::converged && error > 1e4 * std::max(tol_, 1e-6) * result.objective;
  }

  bool exceeded_by(const Result& result, Strength strength) const {
    return result.stop == Stop::stalled || dwarfed_by_null(result) ||
           !penalty_certifies(strength.l1 * weakest_.l1 / result.derivative_rms,
                              strength.l2 * weakest_.l2 / curvature_, kSettledViolation, 0);
  }

 private:
  Strength weakest_{1e300, 1e300};
  double curvature_;
  double null_objective_;
  double tol_;
};

// Gives a result the gradient and the derivatives of the problem's own objective.
Result with_gradient(const Problem& problem, Result result) {
  Point point = problem.at(result.x);
  result.gradient = std::move(point.gradient);
  result.derivative_rms = point.derivative_rms;
  return result;
}

Fit certify_on_path(const Task& task, const Coordinates& coordinates, const Objective& objective,
                    const Certificate& certificate, Result result, const Options& options) {
  const Penalty penalty(task.net, task.strength, coordinates);
  const Problem problem{objective, penalty, coordinates, task.loss.traits, task.z_scale};
  const Solver solver = [&](const Problem& posed, Vector start, const Options& own) {
    Result found;
    Follower(task.source, posed.coordinates, task.loss, task.net, std::nullopt, 1, std::move(start))
        .follow({task.strength}, certificate, own, [&](Index, Result r) { found = std::move(r); });
    return with_gradient(posed, std::move(found));
  };
  // Moments cannot show what the rows do.
  if (task.loss.traits.is_squared && suits_moments(task.source.data().x, 10)) {
    result = with_gradient(problem, std::move(result));
  } else {
    result.gradient = problem.add_ridge({0, std::move(result.gradient)}, result.x).gradient;
  }
  return certify(task, problem, Solved{std::move(result), kSettledViolation}, options, solver);
}

}  // namespace

// Up to 2,500 columns the moments of a tall X cost less than a path's passes over it.
bool suits_moments(const Design& x, Index alphas) {
  return x.cols() < 600 ||
         (alphas >= 10 && x.rows() >= x.cols() && suits_gram_descent(x, x.cols() + 1));
}

Path fit_path(const Source& source, const Loss& loss, ElasticNet net, const Grid& grid,
              const Request& request, std::optional<Moments> moments) {
  const Dataset& data = source.data();
  const LossTraits& traits = loss.traits;
  const bool of_other_rows = moments.has_value();
  const Index count = grid.alphas.empty() ? grid.count : std::ssize(grid.alphas);
  if (traits.is_squared && !moments && !source.digest() && suits_moments(data.x, count))
    moments = compute_moments(data);
  ColumnSummary summary = moments ? moments->columns : source.summarize();
  const Baseline baseline =
      traits.is_squared ? mean_baseline(data, summary) : source.baseline(summary, loss);
  if (net.standardize) net.scales = standard_deviations(data, summary);
  Certificate certificate{traits.is_squared};
  if (traits.is_squared) {
    const Index y = data.target(0);
    const double y_scale = summary.scaling.scale[y];
    certificate.null_objective = summary.squares[y] / summary.weight / y_scale / y_scale / 2;
  }
  const Coordinates coordinates(data, std::move(summary), traits.outputs, baseline.y_shift, {});
  const auto objective = source.objective(coordinates, loss);
  certificate.strict = count == 1 || objective->pass_cost(1) < 2e5;

  // A grid starts at the null model, whatever start was offered; so does a kinked loss's, which the
  // caller has fitted.
  bool warm = request.start && (!grid.alphas.empty() || traits.pinball);
  Vector start =
      coordinates.from_model({Matrix(data.x.cols(), traits.outputs), baseline.constants});
  if (warm) {
    Vector offered = coordinates.from_model(*request.start);
    // A start worse than that may lie where the loss is flat, and Newton's method is lost.
    warm = traits.is_squared || traits.pinball || request.options.max_iter == 0 ||
           objective->evaluate(offered, 1).value <= objective->evaluate(start, 1).value;
    if (warm) start = std::move(offered);
  }
  for (Index at = 0; net.positive && at < std::ssize(start); ++at) {
    if (at % coordinates.stride() < coordinates.features()) start[at] = std::max(start[at], 0.0);
  }
  Follower follower(source, coordinates, loss, net, moments, count, std::move(start));
  moments.reset();
  if (!warm && (grid.alphas.empty() || follower.screens())) {
    Options tight;
    tight.max_iter = 100;  // More is a crawl, and a start need not be exact.
    tight.tol = traits.is_squared ? 1e-9 : 1e-11;
    follower.follow({{1e300, 0}}, {certificate.squared, certificate.null_objective, true}, tight,
                    ignore);
  }
  const double entry = first_entry(coordinates, net, follower.evaluation());

  Path path;
  path.null_objective = certificate.null_objective;
  // Without an L1 term no alpha zeroes w; like glmnet, the grid pretends to a small one.
  path.alphas =
      grid.alphas.empty() ? geometric_alphas(grid, entry / std::max(net.l1, 1e-3)) : grid.alphas;
  if (!grid.solve) return path;
  const auto strength = [&](double alpha) { return Strength{alpha * net.l1, alpha * net.l2}; };

  // Working sets stay small only if alpha falls by steps.
  std::vector<Strength> stones;
  for (Index k = 1; !warm && follower.screens() && net.l1 > 0 && k <= 12; ++k) {
    const double alpha = entry / net.l1 * std::pow(0.5, k);
    if (alpha > 1.5 * path.alphas[0] && path.alphas[0] > 0) stones.push_back(strength(alpha));
  }
  Options rough = request.options;
  rough.tol = std::max(rough.tol, 1e-3);
  follower.follow(stones, certificate, rough, ignore);

  const Options options = options_in(coordinates, request);
  std::vector<Strength> strengths(count);
  std::ranges::transform(path.alphas, strengths.begin(), strength);
  path.coefs.resize(count * traits.outputs * data.x.cols());
  path.intercepts.resize(count * traits.outputs);
  path.results.resize(count);
  const FarRows far_rows(source, coordinates, traits);
  const auto store = [&](Index k, Fit& fit) {
    far_rows.doubt(fit);
    const auto coef = fit.model.coef.values();
    std::ranges::copy(coef, &path.coefs[k * coef.size()]);
    std::ranges::copy(fit.model.intercept, &path.intercepts[k * traits.outputs]);
    path.results[k] = std::move(fit.result);
  };
  // Reports come from any thread, so the results that need more wait until the path's end.
  const CertificateLimits limits(net, coordinates, traits, certificate, options.tol);
  std::vector<std::optional<Result>> waiting(count);
  follower.follow(strengths, certificate, options, [&](Index k, Result result) {
    if (limits.exceeded_by(result, strengths[k])) {
      waiting[k] = std::move(result);
      return;
    }
    if (traits.outputs > 1) {
      const Penalty penalty(net, strengths[k], coordinates);
      centre_classes({*objective, penalty, coordinates, traits, 1}, result.x);
    }
    LinearModel model = coordinates.to_model(std::exchange(result.x, {}));
    result.gradient = Vector();
    Fit fit{std::move(model), std::move(result)};
    store(k, fit);
  });
  const Objective& judge = of_other_rows ? *follower.stand_in() : *objective;
  for (Index k = 0; k < count; ++k) {
    std::optional<Result>& result = waiting[k];
    if (!result) continue;
    if (limits.dwarfed_by_null(*result) && (judge.reads_rows() || of_other_rows))
      result->stop = Stop::stalled;
    const Task task{source, loss, net, strengths[k], baseline.z_scale};
    Fit fit = certify_on_path(task, coordinates, judge, certificate, std::move(*result), options);
    store(k, fit);
    path.separated |= fit.separated;
  }
  return path;
}

}  // namespace fastfit
