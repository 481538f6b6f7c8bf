#include "solvers/additive/equations.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace fastfit::additive {
namespace {

// Σ weights[j]·x[j], for lanes.
ByLane weighted_sum(std::span<const double> weights, const double* x) {
  ByLane total = {};
  for (Index j = 0; j < std::ssize(weights); ++j) {
    for (Index lane = 0; lane < kStrip; ++lane) total[lane] += weights[j] * x[j * kStrip + lane];
  }
  return total;
}

// x[j] += factor·weights[j]·amounts, for lanes.
void add_multiples(double factor, std::span<const double> weights, const double* amounts,
                   double* x) {
  ByLane own;
  for (Index lane = 0; lane < kStrip; ++lane) own[lane] = factor * amounts[lane];
  for (Index j = 0; j < std::ssize(weights); ++j) {
    for (Index lane = 0; lane < kStrip; ++lane) x[j * kStrip + lane] += weights[j] * own[lane];
  }
}

double mean_of_others(const ByLane& values) {
  return std::accumulate(values.begin() + 1, values.end(), 0.0) / (kStrip - 1);
}

}  // namespace

void Equations::set_grams(const Vector& grams) {
  blocks_.resize(layout_.count() * layout_.outputs);
  auto block = blocks_.begin();
  for (const Place& term : layout_.terms) {
    for (Index k = 0; k < layout_.outputs; ++k, ++block) {
      block->gram = Stencil(term.grid);
      std::copy_n(&grams[term.first_gram + k * term.gram_size()], term.gram_size(),
                  block->gram.values().begin());
    }
  }
}

void Equations::factor() {
  constant_variances_.assign(layout_.count(), 0.0);
  layout_.for_each_term([&](Index t) {
    for (Index k = 0; k < layout_.outputs; ++k) factor_block(t, k);
    if (t == 0 || !layout_.terms[t].grid.spans_constant()) return;
    const Stencil& precision = priors_[t].precision();
    const Vector sums = precision.times(Vector(precision.size(), 1.0));
    const double total = kernels().total(sums.data(), precision.size());
    constant_variances_[t] = total > 0 ? 1 / total : 0;
  });
}

void Equations::factor_block(Index term, Index output) {
  const Index number = term * layout_.outputs + output;
  Block& block = blocks_[number];
  const Prior& prior = priors_[term];
  Stencil sum = block.gram;
  scale_by(scale, sum.values());
  if (!extras.empty()) sum.add(1, extras[number]);
  const Vector& line = prior.line();
  const Vector of_line = line.empty() ? Vector() : sum.times(line);
  if (term > 0) sum.add(1, prior.precision());
  block.factor = BandFactor(sum);
  block.line_share.resize(line.size());
  if (line.empty()) return;
  Lanes solved(kStrip, sum.size());
  for (Index j = 0; j < sum.size(); ++j) solved(0, j) = of_line[j];
  block.factor.solve(solved.data());
  for (Index j = 0; j < sum.size(); ++j) block.line_share[j] = solved(0, j);
  // This form of the Schur complement subtracts nothing.
  const double own = dot(prior.precision().times(line), block.line_share);
  block.line_pivot = prior.line_strength() + std::max(own, 0.0);
}

Lanes Equations::heights(Lanes x) const {
  for (Index t = 0; t < layout_.count(); ++t) {
    const Vector& line = priors_[t].line();
    for (Index k = 0; !line.empty() && k < layout_.outputs; ++k) {
      double* own = &x(0, layout_.terms[t].at(k));
      add_multiples(1, line, own + line.size() * kStrip, own);
    }
  }
  return x;
}

Lanes Equations::by_variable(Lanes sums) const {
  for (Index t = 0; t < layout_.count(); ++t) {
    const Vector& line = priors_[t].line();
    for (Index k = 0; !line.empty() && k < layout_.outputs; ++k) {
      double* own = &sums(0, layout_.terms[t].at(k));
      std::ranges::copy(weighted_sum(line, own), own + line.size() * kStrip);
    }
  }
  return sums;
}

Lanes Equations::gram_product(const Lanes& x) const {
  const Lanes own = heights(x);
  Lanes sums = rows_.product(layout_, own);
  if (scale != 1) scale_by(scale, sums.values());
  for (Index number = 0; number < std::ssize(extras); ++number) {
    const Index at = layout_.terms[number / layout_.outputs].at(number % layout_.outputs);
    extras[number].multiply(own.column(at).data(), &sums(0, at));
  }
  return by_variable(std::move(sums));
}

void Equations::add_prior_product(const Lanes& x, Lanes& out) const {
  layout_.for_each_term([&](Index t) {
    for (Index k = 0; t > 0 && k < layout_.outputs; ++k) {
      const Index at = layout_.terms[t].at(k);
      priors_[t].multiply(x.column(at).data(), &out(0, at));
    }
  });
}

Lanes Equations::solve_blocks(Lanes r) const {
  layout_.for_each_term([&](Index t) {
    for (Index k = 0; k < layout_.outputs; ++k) {
      const Block& block = blocks_[t * layout_.outputs + k];
      double* own = &r(0, layout_.terms[t].at(k));
      const ByLane explained = weighted_sum(block.line_share, own);
      block.factor.solve(own);
      if (block.line_share.empty()) continue;
      double* slope = own + block.line_share.size() * kStrip;
      for (Index lane = 0; lane < kStrip; ++lane)
        slope[lane] = (slope[lane] - explained[lane]) / block.line_pivot;
      add_multiples(-1, block.line_share, slope, own);
    }
  });
  return r;
}

void Equations::centre_outputs(Lanes& x) const {
  if (layout_.outputs == 1) return;
  layout_.for_each_term([&](Index t) {
    const Place& term = layout_.terms[t];
    const auto of = [&](Index k) { return std::span(&x(0, term.at(k)), term.size * kStrip); };
    Vector total(term.size * kStrip);
    for (Index k = 0; k < layout_.outputs; ++k) axpy(1, of(k), total);
    for (Index k = 0; k < layout_.outputs; ++k) axpy(-1.0 / layout_.outputs, total, of(k));
  });
}

// Only a term's prior resists a constant that it takes over from the intercept, and no block knows.
void Equations::add_constant_moves(const Lanes& r, Lanes& z) const {
  for (Index t = 1; t < layout_.count(); ++t) {
    const Vector ones(layout_.terms[t].grid.size(), 1.0);
    for (Index k = 0; constant_variances_[t] > 0 && k < layout_.outputs; ++k) {
      const Index at = layout_.terms[t].at(k);
      ByLane move = weighted_sum(ones, r.column(at).data());
      axpy(-1, r.column(k), move);
      add_multiples(constant_variances_[t], ones, move.data(), &z(0, at));
      axpy(-constant_variances_[t], move, z.column(k));
    }
  }
}

Lanes Equations::precondition(const Lanes& r) const {
  Lanes z = solve_blocks(r);
  add_constant_moves(r, z);
  centre_outputs(z);
  return z;
}

ByLane Equations::dots(const Lanes& x, const Lanes& y) const {
  ByLane found = {};
  kernels().dot_lanes(x.data(), y.data(), layout_.size, found.data());
  return found;
}

Lanes Equations::solve(Lanes r, const Accuracy& accuracy) const {
  const auto ratios = [](const ByLane& above, const ByLane& below) {
    ByLane found;
    for (Index lane = 0; lane < kStrip; ++lane)
      found[lane] = above[lane] > 0 && below[lane] > 0 ? above[lane] / below[lane] : 0;
    return found;
  };
  centre_outputs(r);
  Lanes x = layout_.zeros();
  Lanes direction = precondition(r);
  ByLane size = dots(r, direction);
  const double fit_goal = std::max(accuracy.of_fit, accuracy.share * size[0]);
  const double others_goal = std::max(accuracy.of_others, accuracy.share * mean_of_others(size));
  for (Index step = 0; step < accuracy.most_steps; ++step) {
    Lanes product = gram_product(direction);
    add_prior_product(direction, product);
    ByLane lengths = ratios(size, dots(direction, product));
    kernels().add_lanes(lengths.data(), direction.data(), layout_.size, x.data());
    scale_by(-1, lengths);
    kernels().add_lanes(lengths.data(), product.data(), layout_.size, r.data());
    Lanes next = precondition(r);
    const ByLane last = std::exchange(size, dots(r, next));
    if (!(size[0] > fit_goal || mean_of_others(size) > others_goal)) break;
    kernels().add_lanes(ratios(size, last).data(), direction.data(), layout_.size, next.data());
    direction = std::move(next);
  }
  return x;
}

}  // namespace fastfit::additive
