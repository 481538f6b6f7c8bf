#include "solvers/quantile/column_search.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "solvers/descent/working_set.hpp"
#include "solvers/quantile/interior_point.hpp"
#include "solvers/quantile/vertex.hpp"
#include "solvers/quantile/weak_directions.hpp"

namespace fastfit {
namespace {

constexpr Index kFirstColumns = 100;
constexpr double kRoughGap = 1e-2;   // The dual then ranks the columns well enough.
constexpr double kTightGap = 1e-11;  // Zeros then stand out from small coefficients.
constexpr double kCertainGap = 1e-9;
constexpr Index kMostPrunings = 12;  // After these the set only grows, so that the search ends.

// A problem on some of its columns.
struct Restriction {
  Restriction(const PinballProblem& whole, std::vector<Index> columns)
      : set(whole.data, whole.coordinates, std::move(columns)),
        l1(set.restricted(whole.l1)),
        problem{set.data(), set.coordinates(), l1, whole.slopes, whole.z_scale} {}

  const WorkingSet set;
  const Vector l1;
  const PinballProblem problem;
};

class ColumnSearch {
 public:
  ColumnSearch(const PinballProblem& problem, const Plan& plan, Vector start,
               const Options& options)
      : problem_(problem),
        plan_(plan),
        options_(options),
        program_(problem.program()),
        x_(std::move(start)),
        in_set_(problem.coordinates.features()) {
    plan_.takes_row_subsets = false;  // They would leave no dual.
  }

  PinballFit run(Vector earlier_dual) {
    Progress progress(options_);
    const bool has_dual = !earlier_dual.empty();
    take_dual(has_dual ? std::move(earlier_dual) : subgradient());
    // Once a path interpolates y, its fit stays and its dual only shrinks.
    const double start_gap = has_dual ? gap() : 1;
    std::optional<Result> last;
    if (start_gap <= kCertainGap) last.emplace().stop = Stop::converged;
    bool running = progress.record(x_, objective(), start_gap, last.has_value());
    for (Index round = 0; running && !last; ++round) {
      choose_columns(round);
      last = is_careful_ ? solve_carefully() : solve_quickly();
      const bool converged = last && last->stop == Stop::converged;
      running = progress.record(x_, objective(), converged ? last->optimality : gap(), converged);
    }
    Result& result = progress.result();
    if (last && result.stop != Stop::callback) {
      result.stop = last->stop;
      result.unproven = std::move(last->unproven);
    }
    scale_by(feasible_share(), dual_);
    return {std::move(result), std::move(dual_)};
  }

 private:
  Index features() const { return problem_.coordinates.features(); }
  double objective() const { return program_.objective(program_.residuals(x_)); }

  Vector subgradient() const {
    Vector dual = program_.residuals(x_);
    dual.resize(program_.data_rows());
    for (Index i = 0; i < std::ssize(dual); ++i)
      dual[i] = dual[i] > 0 ? program_.above[i] : (dual[i] < 0 ? -program_.below[i] : 0);
    return dual;
  }

  // One pass over all columns.
  void take_dual(Vector dual) {
    dual_ = dual;
    dual.resize(program_.rows());
    correlations_ = program_.project(dual);
  }

  // Above one, the column would leave zero.
  double level(Index j) const {
    if (problem_.l1[j] > 0) return std::abs(correlations_[j]) / problem_.l1[j];
    return problem_.coordinates.is_free(j) ? INFINITY : 0;
  }

  bool has_violators() const {
    constexpr double kRounding = 1e-16;  // Of a correlation.
    for (Index j = 0; j < features(); ++j) {
      if (!in_set_[j] && std::abs(correlations_[j]) > (1 + kTightGap) * problem_.l1[j] + kRounding)
        return true;
    }
    return false;
  }

  // The dual times this is feasible for all columns.
  double feasible_share() const {
    double highest = 1;
    for (const Index j : program_.penalised()) highest = std::max(highest, level(j));
    return 1 / highest;
  }

  // On all columns, over its scale. Its terms are not negative, so none cancel.
  double gap() const {
    // A row that is farther from the fit has the same say in it, and would magnify rounding.
    const double far = 1e3 * problem_.z_scale;
    const double share = feasible_share();
    const Vector residuals = program_.residuals(x_);
    double total = 0;
    for (Index i = 0; i < program_.data_rows(); ++i) {
      const double r = std::clamp(residuals[i], -far, far);
      total += r * ((r > 0 ? program_.above[i] : -program_.below[i]) - share * dual_[i]);
    }
    for (const Index j : program_.penalised())
      total += problem_.l1[j] * std::abs(x_[j]) - share * correlations_[j] * x_[j];
    return std::abs(total) / gap_scale(program_.objective(residuals), problem_.z_scale);
  }

  // The columns in use, and twice as many again of those that are nearest to leaving zero.
  void choose_columns(Index round) {
    const bool prunes = round < kMostPrunings && !has_run_tight_;
    std::vector<Index> candidates;
    Index kept = 0;
    for (Index j = 0; j < features(); ++j) {
      const bool in_use = round == 0 ? x_[j] != 0 : in_set_[j] && (!prunes || level(j) > 0.9);
      in_set_[j] = static_cast<char>(in_use || std::isinf(level(j)));
      kept += in_set_[j];
      if (!in_set_[j] && level(j) > (prunes ? 0.7 : 0.9)) candidates.push_back(j);
    }
    const Index count = std::min(std::ssize(candidates), 2 * kept + kFirstColumns);
    std::ranges::nth_element(candidates, candidates.begin() + count, {},
                             [&](Index j) { return std::pair(-level(j), j); });
    for (const Index j : std::span(candidates).first(count)) in_set_[j] = 1;
  }

  template <class Keep>
  std::vector<Index> columns_of_set(const Keep& keep) const {
    std::vector<Index> columns;
    for (Index j = 0; j < features(); ++j) {
      if (in_set_[j] && keep(j)) columns.push_back(j);
    }
    if (columns.empty()) columns.push_back(0);  // A design has a column.
    return columns;
  }

  Options inner_options(double tol) const {
    Options inner;
    inner.tol = tol;
    inner.max_iter = options_.max_iter;
    return inner;
  }

  // Both ways to solve a set give a result only if the search is over. This one stops as soon as a
  // rough dual shows that the set is wrong, and takes the smaller form of the equations.
  std::optional<Result> solve_quickly() {
    const Restriction part(problem_, columns_of_set([](Index) { return true; }));
    const PinballProgram program = part.problem.program();
    using enum InteriorPoint::Unknowns;
    InteriorPoint method(program, part.set.restricted(x_), problem_.z_scale,
                         program.size() > program.data_rows() ? rows : variables);
    for (const double tol : {kRoughGap, std::min(options_.tol, kTightGap)}) {
      const Result found = method.run(inner_options(tol));
      if (found.stop != Stop::converged) {
        is_careful_ = true;
        return std::nullopt;
      }
      x_ = part.set.extended(found.x);
      take_dual(method.dual());
      has_run_tight_ |= tol < kRoughGap;
      if (has_violators()) return std::nullopt;
    }
    Result result;
    result.stop = Stop::converged;
    is_careful_ = !move_to_vertex_of_support() || !((result.optimality = gap()) <= kCertainGap);
    return is_careful_ ? std::nullopt : std::optional(result);
  }

  // The walk's time is cubic in the columns, so it goes without those that are clearly zero: of a
  // coefficient and its column's slack in the dual, one is all but zero, and the other is not.
  // Returns false where the columns are so nearly dependent that the dual proves nothing.
  bool move_to_vertex_of_support() {
    const double scale = gap_scale(objective(), problem_.z_scale);
    const Restriction support(problem_, columns_of_set([&](Index j) {
                                return std::abs(x_[j]) > 1e-3 * scale * (1 - level(j));
                              }));
    PinballProgram program = support.problem.program();
    if (!replace_weak_directions(program).empty()) return false;
    x_ = support.set.extended(
        with_exact_zeros(program, move_to_vertex(program, support.set.restricted(x_))));
    return true;
  }

  std::optional<Result> solve_carefully() {
    const std::vector<Index> columns = columns_of_set([](Index) { return true; });
    const Restriction part(problem_, columns);
    PinballFit fit = fit_all_columns(part.problem, plan_, part.set.restricted(x_),
                                     inner_options(std::min(options_.tol, kTightGap)));
    has_run_tight_ = true;
    x_ = part.set.extended(fit.result.x);
    take_dual(std::move(fit.dual));
    if (fit.result.stop != Stop::max_iter && has_violators()) return std::nullopt;
    for (Index& j : fit.result.unproven) j = columns[j];
    return std::move(fit.result);
  }

  const PinballProblem& problem_;
  Plan plan_;
  const Options& options_;
  const PinballProgram program_;
  Vector x_;
  Vector dual_;
  Vector correlations_;  // The dual's products with the variables' columns.
  std::vector<char> in_set_;
  bool has_run_tight_ = false;  // The set is then nearly right, and keeps its columns.
  bool is_careful_ = false;     // The quick way has failed.
};

}  // namespace

bool suits_column_search(const PinballProblem& problem, const Plan& plan) {
  // A taller X seldom has a support that is small beside its columns, and a set would be a large
  // copy.
  constexpr Index kMostRowsPerColumn = 16;
  const Index penalised = std::ranges::count_if(problem.l1, [](double l1) { return l1 > 0; });
  return plan.finds_vertex && problem.bounds.empty() && penalised > kFirstColumns &&
         problem.data.rows() < kMostRowsPerColumn * penalised;
}

PinballFit search_columns(const PinballProblem& problem, const Plan& plan, Vector start,
                          Vector dual, const Options& options) {
  return ColumnSearch(problem, plan, std::move(start), options).run(std::move(dual));
}

}  // namespace fastfit
