#include "solvers/additive/additive_fit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "runtime/errors.hpp"
#include "solvers/additive/monotone.hpp"

namespace fastfit::additive {
namespace {

// Of a term on the scale of the scores. It bounds the fit of separated classes.
constexpr double kMostVariance = 100;

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

Vector first_lane(const Lanes& x) {
  Vector values(x.cols());
  for (Index j = 0; j < x.cols(); ++j) values[j] = x(0, j);
  return values;
}

Lanes in_first_lane(std::span<const double> values) {
  Lanes x(kStrip, std::ssize(values));
  for (Index j = 0; j < x.cols(); ++j) x(0, j) = values[j];
  return x;
}

void scale_first_lane(double factor, Lanes& x) {
  for (Index j = 0; j < x.cols(); ++j) x(0, j) *= factor;
}

Lanes sum_of(Lanes x, double factor, const Lanes& y) {
  axpy(factor, y.values(), x.values());
  return x;
}

double weight_of(const TermRows& rows) {
  if (!rows.weights()) return static_cast<double>(rows.count());
  Vector scratch(rows.count());
  return total_weight(read_weights(rows.weights(), {0, rows.count()}, scratch.data()),
                      rows.count());
}

// The members of one key are orthogonal over the lanes, as the rows of a Hadamard matrix are. So a
// term of a few levels has next to no noise from the simulation.
void balanced_signs(std::uint64_t key, Index member, double* signs) {
  ByLane own;
  random_signs(key ^ (std::uint64_t{1} << 62), own.data());
  random_signs(key, signs);
  for (Index lane = 0; lane < kStrip; ++lane)
    signs[lane] *=
        std::popcount(static_cast<unsigned>(member & lane)) % 2 ? -own[member] : own[member];
}

Vector diagonal_of(const Layout& layout, const Vector& grams) {
  Vector diagonal(layout.size);
  for (const Place& term : layout.terms) {
    for (Index k = 0; k < layout.outputs; ++k) {
      const double* own = &grams[term.first_gram + k * term.gram_size()];
      for (Index j = 0; j < term.grid.size(); ++j)
        diagonal[term.at(k) + j] = own[j * term.grid.diagonals()];
    }
  }
  return diagonal;
}

}  // namespace

Layout layout_of(std::span<const TermShape> terms, Index outputs) {
  static const auto kIntercept = std::make_shared<const Axis>();
  Layout layout{outputs};
  layout.add({nullptr, kIntercept}, false);
  for (const TermShape& term : terms) layout.add(term.grid, !term.line.empty());
  return layout;
}

WholeSums whole_sums(TermRows& rows, const Layout& layout, std::span<const double> heights) {
  const RowSums sums = rows.linearize(layout, in_first_lane(heights), true);
  return {sums.loss, first_lane(sums.lanes), diagonal_of(layout, sums.grams)};
}

AdditiveFit::AdditiveFit(TermRows& rows, std::span<const double> intercepts, bool has_dispersion)
    : rows_(rows),
      has_dispersion_(has_dispersion),
      total_weight_(weight_of(rows)),
      layout_(layout_of({}, rows.family().traits.outputs)),
      priors_{Prior(layout_.terms[0].grid, {})},
      equations_(rows, layout_, priors_),
      fits_(in_first_lane(intercepts)),
      truths_(layout_.zeros()),
      degrees_of_freedom_(1) {
  const RowSums sums = linearize(true);
  if (has_dispersion && sums.squared_gradients > 0)
    dispersion_ = sums.squared_gradients / sums.curvatures;
  // Targets that the terms fit exactly would leave the equations singular.
  least_dispersion_ = 1e-7 * dispersion_;
}

void AdditiveFit::set_terms(std::vector<TermShape> terms) {
  const Layout old = std::exchange(layout_, layout_of(terms, layout_.outputs));
  std::vector<Prior> old_priors = std::exchange(priors_, {});
  const Lanes old_fits = std::exchange(fits_, layout_.zeros());
  const Lanes old_truths = std::exchange(truths_, layout_.zeros());
  const Vector old_freedom = std::exchange(degrees_of_freedom_, Vector(layout_.count()));
  shapes_ = std::move(terms);
  // The first terms share a variance of a half. Later ones start as 300 rows' worth of noise each.
  const auto terms_count = static_cast<double>(layout_.count());
  const double strength = old.count() == 1 ? 2 * dispersion_ * terms_count : total_curvature_ / 300;
  // Where columns are many, the rows cannot tell lines from curves, and the start decides.
  const double bent_strength = strength * (1 + 30 * terms_count / total_weight_);
  for (Index t = 0; t < layout_.count(); ++t) {
    const Place& term = layout_.terms[t];
    const auto known = std::ranges::find(old.terms, term.grid, &Place::grid);
    if (known == old.terms.end() || known->size != term.size) {
      priors_.emplace_back(term.grid, shapes_[t - 1].line);
      for (Strength& own : priors_.back().strengths)
        own.value = own.pool == Pool::steps || own.pool == Pool::bends ? bent_strength : strength;
      continue;
    }
    priors_.push_back(old_priors[known - old.terms.begin()]);
    degrees_of_freedom_[t] = old_freedom[known - old.terms.begin()];
    const Index count = layout_.outputs * term.size * kStrip;
    std::copy_n(old_fits.column(known->first).data(), count, &fits_(0, term.first));
    std::copy_n(old_truths.column(known->first).data(), count, &truths_(0, term.first));
  }
  layout_.for_each_term([&](Index t) { priors_[t].update(); });
  linearize(true);
  pulls_ = layout_.zeros();
  equations_.add_prior_product(fits_, pulls_);
}

// A term's draws depend on its place in the list, so those of the columns stay as pairs change.
Lanes AdditiveFit::draw_from_priors(std::uint64_t round) const {
  Lanes x = layout_.zeros();
  layout_.for_each_term([&](Index t) {
    const Place& term = layout_.terms[t];
    for (Index k = 0; t > 0 && k < layout_.outputs; ++k) {
      for (Index j = 0; j < term.size; ++j)
        balanced_signs(~((round << 48) + term.at(k) + j / kStrip), j % kStrip,
                       &x(0, term.at(k) + j));
      priors_[t].draw(&x(0, term.at(k)));
    }
  });
  equations_.centre_outputs(x);
  return x;
}

// New strengths change the simulated truths. Each term's fits follow by themselves, as a start.
void AdditiveFit::follow_priors() {
  Lanes truths = draw_from_priors(0);
  scale_first_lane(0, truths);
  const Lanes change = sum_of(truths, -1, truths_);
  Lanes pulls = sum_of(layout_.zeros(), -1, pulls_);
  equations_.add_prior_product(sum_of(fits_, 1, change), pulls);
  Lanes move = sum_of(change, -1, equations_.solve_blocks(std::move(pulls)));
  equations_.centre_outputs(move);
  scale_first_lane(0, move);
  add_matrix(fits_, move);
  truths_ = std::move(truths);
}

RowSums AdditiveFit::linearize(bool with_grams) {
  RowSums sums =
      rows_.linearize(layout_, equations_.heights(sum_of(fits_, -1, truths_)), with_grams);
  if (!std::isfinite(sums.loss + sums.squared_gradients + sums.curvatures)) throw NonFinite();
  if (with_grams) equations_.set_grams(sums.grams);
  loss_ = sums.loss;
  total_curvature_ = sums.curvatures / static_cast<double>(layout_.outputs);
  return sums;
}

Lanes AdditiveFit::residual(Lanes gradient) const {
  Lanes r = equations_.by_variable(std::move(gradient));
  equations_.add_prior_product(fits_, r);
  scale_by(-1, r.values());
  return r;
}

AdditiveFit::Sizes AdditiveFit::penalty_sizes(const Lanes& x) const {
  Sizes sizes(layout_.count());
  layout_.for_each_term([&](Index t) {
    if (t == 0) return;
    sizes[t].resize(priors_[t].strengths.size());
    for (Index k = 0; k < layout_.outputs; ++k)
      priors_[t].add_penalties(x.column(layout_.terms[t].at(k)).data(), sizes[t]);
  });
  return sizes;
}

// The fits vary by the prior's covariance less the posterior's. The lanes add up to the result.
AdditiveFit::Sizes AdditiveFit::exact_expectations(const DensePosterior& posterior) const {
  const auto add = [](Sizes& total, const Sizes& part, double sign = 1) {
    for (std::size_t t = 0; t < total.size(); ++t) {
      for (std::size_t j = 0; j < total[t].size(); ++j) axpy(sign, part[t][j], total[t][j]);
    }
  };
  Sizes sizes = penalty_sizes(layout_.zeros());
  const Sizes uncertain = reduce_chunks(
      {posterior.root_batches(), 1},
      [&](Range batch) { return penalty_sizes(posterior.roots(batch.begin)); }, add);
  layout_.for_each_term([&](Index t) {
    const Index size = layout_.terms[t].size;
    if (sizes[t].size() == 1) sizes[t][0][0] = static_cast<double>(size);
    for (Index first = 0; sizes[t].size() > 1 && first < size; first += kStrip) {
      Lanes roots(kStrip, size);
      for (Index j = first; j < std::min(first + kStrip, size); ++j) roots(j - first, j) = 1;
      priors_[t].draw(roots.data());
      priors_[t].add_penalties(roots.data(), sizes[t]);
    }
    for (ByLane& own : sizes[t]) scale_by(static_cast<double>(layout_.outputs), own);
  });
  add(sizes, uncertain, -1);
  return sizes;
}

double AdditiveFit::penalty(const Lanes& x) const {
  Lanes product = layout_.zeros();
  equations_.add_prior_product(x, product);
  return equations_.dots(x, product)[0] / 2;
}

// A loss that is not quadratic can be far from its quadratic model after a long step.
void AdditiveFit::shorten(Lanes& step, double loss) const {
  if (rows_.family().traits.is_quadratic) return;
  if (largest_magnitude(first_lane(equations_.heights(step))) < 0.5) return;
  const double before = loss + penalty(fits_);
  for (int halvings = 0; halvings < 60; ++halvings) {
    const Lanes tried = sum_of(fits_, 1, step);
    if (rows_.loss(layout_, equations_.heights(tried)) + penalty(tried) <= before) return;
    scale_first_lane(0.5, step);
  }
}

double AdditiveFit::total_freedom() const {
  return 1 + sum_of(degrees_of_freedom_);
}

// The steps take the curvatures as fixed, and so shrink classes that are nearly separated too far.
// That bias is about a row's mean leverage. A few rows are often separated by chance, and keep it.
double AdditiveFit::separation() const {
  return total_weight_ / (total_weight_ + 300) * total_freedom() / (2 * loss_ + 2);
}

double AdditiveFit::update_strengths(const Sizes& found, const Sizes* exact, double pooling) {
  std::vector<Strength*> strengths;
  std::vector<PenaltySize> sizes;
  const double unit = has_dispersion_ ? dispersion_ : 1 / (1 + separation());
  for (Index t = 1; t < layout_.count(); ++t) {
    degrees_of_freedom_[t] = 0;
    for (std::size_t j = 0; j < found[t].size(); ++j) {
      const double simulated = sum_of(std::span(found[t][j]).subspan(1)) / (kStrip - 1);
      strengths.push_back(&priors_[t].strengths[j]);
      sizes.push_back({found[t][j][0] / unit, exact ? sum_of((*exact)[t][j]) : simulated});
      degrees_of_freedom_[t] += std::max(sizes.back().expected, 0.0);
    }
  }
  const double least = dispersion_ / kMostVariance;
  // At the most, a term has a ten-thousandth of a degree of freedom.
  return step_strengths(strengths, sizes,
                        {least, std::max(least, 1e4 * total_curvature_), pooling});
}

Index AdditiveFit::choose_strengths(const RemlOptions& options) {
  const bool is_quadratic = rows_.family().traits.is_quadratic;
  std::optional<DensePosterior> posterior;
  if (options.is_exact) posterior.emplace(equations_, layout_);
  for (Index steps = 1;; ++steps) {
    if (!posterior) {
      equations_.factor();
      follow_priors();
    }
    const RowSums sums = linearize(!is_quadratic && !posterior);
    const Lanes r = residual(sums.lanes);
    Lanes step;
    if (posterior) {
      if (steps == 1 || !is_quadratic) posterior->read_gram();
      posterior->factor();
      step = posterior->solve(r);
    } else {
      if (!is_quadratic && steps < 4) equations_.factor();
      // A fit's own squared error, by this measure, is about its degrees of freedom.
      const double enough = 0.002 * total_freedom();
      step = equations_.solve(r, {0.01, enough * dispersion_, enough, 15});
    }
    shorten(step, sums.loss);
    const double before = penalty(fits_);
    const double gain = equations_.dots(r, step)[0];
    add_matrix(fits_, step);
    if (has_dispersion_ && total_weight_ > 1) {
      // The Pearson statistic plus the penalty, less what the step has taken off those.
      const double unit = sums.curvatures / total_weight_;
      const double taken = is_quadratic ? gain : 0;
      const double squares = sums.squared_gradients / unit + 2 * before - taken;
      dispersion_ = std::max(squares / (total_weight_ - 1), least_dispersion_);
    }
    pulls_ = layout_.zeros();
    equations_.add_prior_product(fits_, pulls_);
    const Sizes exact = posterior ? exact_expectations(*posterior) : Sizes();
    const double slope =
        update_strengths(penalty_sizes(fits_), posterior ? &exact : nullptr, options.pooling);
    layout_.for_each_term([&](Index t) { priors_[t].update(); });
    const bool has_moved = !is_quadratic && gain > dispersion_ * total_freedom();
    if ((slope < options.tolerance && !has_moved) || steps >= options.most_steps) return steps;
  }
}

Index AdditiveFit::settle(const WholePass& pass, double scale) {
  constexpr Index kMostSteps = 40;
  constexpr Index kMostPasses = 12;
  fits_ = in_first_lane(first_lane(fits_));
  truths_ = layout_.zeros();
  equations_.scale = scale;
  const Ties ties(shapes_, layout_, scale * total_curvature_);
  // A pass over all the rows is dear, and so the last leaves a small share of the fit's own error.
  const double enough = dispersion_ * (pass ? 0.03 : 0.01) * total_freedom();
  Lanes step;
  double last = 0;
  Index steps = 0;
  while (++steps <= (pass && !ties.any() ? kMostPasses : kMostSteps)) {
    const Lanes heights = equations_.heights(fits_);
    const WholeSums sums = pass ? pass(first_lane(heights)) : WholeSums();
    const RowSums own = linearize(true);
    const double loss = (pass ? sums.loss : own.loss) + penalty(fits_);
    if (pass && steps > 1 && !ties.any() && !(loss <= last)) {
      scale_first_lane(0.5, step);
      axpy(-1, step.values(), fits_.values());
      continue;
    }
    last = loss;
    Lanes gradient = in_first_lane(pass ? sums.gradient : first_lane(own.lanes));
    equations_.extras = ties.any() || pass ? ties.hold(heights, gradient) : std::vector<Stencil>();
    for (Index number = 0; pass && number < std::ssize(equations_.extras); ++number) {
      // A sample may have missed most of a rare level's rows, and would then step too far.
      const Index t = number / layout_.outputs;
      const Index k = number % layout_.outputs;
      for (Index j = 0; j < layout_.terms[t].grid.size(); ++j) {
        const double sampled = scale * equations_.gram(t, k).diagonal(j);
        const double whole = sums.diagonal[layout_.terms[t].at(k) + j];
        if (whole > 1.3 * sampled) equations_.extras[number].diagonal(j) += whole - sampled;
      }
    }
    equations_.factor();
    const Lanes r = residual(std::move(gradient));
    step = equations_.solve(r, {0, enough / 10, 1, ties.any() ? 200 : 60});
    if (!pass && !ties.any()) shorten(step, own.loss);
    add_matrix(fits_, step);
    const double gain = equations_.dots(r, step)[0];
    const bool is_solved = !pass && !ties.any() && rows_.family().traits.is_quadratic;
    if (is_solved || gain < (pass || ties.any() ? 1 : 100) * enough) break;
  }
  equations_.extras.clear();
  return steps;
}

Matrix AdditiveFit::error_roots(Index draws) {
  std::optional<DensePosterior> posterior;
  if (draws == 0) {
    posterior.emplace(equations_, layout_);
    posterior->read_gram();
    posterior->factor();
  }
  equations_.factor();
  const Index batches = posterior ? posterior->root_batches() : ceil_div(draws, kStrip);
  const double size = std::sqrt(dispersion_ / (posterior ? 1.0 : batches * kStrip));
  Matrix roots(layout_.size, batches * kStrip);
  for (Index batch = 0; batch < batches; ++batch) {
    Lanes errors;
    if (posterior) {
      errors = posterior->roots(batch);
    } else {  // The noise of the rows and of the priors has the equations as its covariance.
      Lanes r = equations_.by_variable(rows_.noise(layout_, batch + 1));
      scale_by(std::sqrt(equations_.scale), r.values());
      equations_.add_prior_product(draw_from_priors(batch + 1), r);
      const double enough = 0.01 * total_freedom();
      errors = equations_.solve(std::move(r), {0, enough, enough, 25});
    }
    equations_.centre_outputs(errors);
    errors = equations_.heights(std::move(errors));
    for (Index j = 0; j < layout_.size; ++j) {
      for (Index lane = 0; lane < kStrip; ++lane)
        roots(j, batch * kStrip + lane) = size * errors(lane, j);
    }
  }
  return roots;
}

double AdditiveFit::expected_loss() const {
  if (has_dispersion_) return (total_weight_ * std::log(dispersion_) + total_freedom()) / 2;
  return rows_.loss(layout_, equations_.heights(fits_)) + total_freedom();
}

Vector AdditiveFit::heights() const {
  return first_lane(equations_.heights(fits_));
}

Matrix AdditiveFit::gradients() const {
  Matrix found(rows_.count(), layout_.outputs);
  rows_.loss(layout_, equations_.heights(fits_), &found);
  return found;
}

}  // namespace fastfit::additive
