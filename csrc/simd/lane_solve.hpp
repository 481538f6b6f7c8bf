// The normal equations of each lane's moments, with the tests that say whether to trust the result.
#pragma once

#include "simd/lane_numbers.hpp"

namespace fastfit {
namespace {

template <Index kParts>
class LaneSolver {
 public:
  // The pointers are to this vector's first lane.
  LaneSolver(LaneShape shape, const double* moments, Vec alpha, double* factor, double* solution)
      : features_(shape.width - 1),
        centre_(shape.centre),
        moments_(moments),
        alpha_(alpha),
        factor_(factor),
        solution_(solution) {}

  void solve(const double* epsilons) {
    find_noise(epsilons);
    factorize();
    substitute();
    judge();
  }

 private:
  using E = Entries<kParts>;
  using Number = E::Number;

  static constexpr double kEpsilon = 0x1p-52;
  // A product's error beside its columns' lengths, in one part: a few roundings, summed at random.
  static constexpr double kProductError = 1e-15;
  static constexpr double kLeastPivot = kParts == 1 ? 1e-13 : 1e-27;
  static constexpr double kLeastSquares = 1e-280;  // Forgetting takes them down to underflow.

  static Index triangle(Index i, Index j) { return i * (i + 1) / 2 + j; }
  static Vec flag(Mask holds) { return holds ? broadcast(1) : Vec{}; }

  Vec weight() const { return rounded(E::get(moments_, kLaneWeight)); }
  Number mean(Index j) const { return E::get(moments_, kLaneMeans + j); }
  Number mean_rest(Index j) const { return E::get(moments_, kLaneMeans + features_ + 1 + j); }
  Number product(Index i, Index j) const {
    return E::get(moments_, kLaneMeans + 2 * (features_ + 1) + triangle(i, j));
  }
  Number lower(Index i, Index j) const { return E::get(factor_, triangle(i, j)); }

  // The squares of what column_noise() gives.
  void find_noise(const double* epsilons) {
    for (Index j = 0; j < features_; ++j) {
      const Vec squares = rounded(product(j, j));
      const Vec whole = fma(rounded(mean(j)) * weight(), rounded(mean(j)), squares);
      const Vec storage = alpha_ > 0 ? broadcast(2 * kEpsilon) : broadcast(2 * epsilons[j]);
      noise_[j] = fma(storage * storage, whole, 1e4 * kEpsilon * kEpsilon * squares);
    }
  }

  // y is the last column, so its pivot is what the fit leaves of it.
  void factorize() {
    Number scaled[kMostLaneFeatures];  // A row of L·D.
    Vec constants = {};
    for (Index i = 0; i <= features_; ++i) {
      const Number diagonal = i < features_ ? product(i, i) + E::of(alpha_) : product(i, i);
      Number pivot = diagonal;
      for (Index j = 0; j < i; ++j) {
        Number rest = product(i, j);
        for (Index k = 0; k < j; ++k) rest = fma(-scaled[k], lower(j, k), rest);
        scaled[j] = rest;
        E::put(factor_, triangle(i, j), rest * inverse_[j]);
        pivot = fma(-rest, rest * inverse_[j], pivot);
      }
      if (i == features_) {
        Plain::put(solution_, kResidualSquares, max(rounded(pivot), Vec{}));
        break;
      }
      const Mask varies = rounded(product(i, i)) > max(noise_[i], broadcast(kLeastSquares));
      const Mask kept = varies & (rounded(pivot) > kLeastPivot * rounded(diagonal));
      constants += flag(~varies);
      lost_pivot_ |= varies & ~kept;
      E::put(factor_, triangle(i, i), choose(kept, pivot, Number{}));
      inverse_[i] = E::of(flag(kept)) / choose(kept, pivot, E::of(broadcast(1)));
    }
    Plain::put(solution_, kConstantColumns, constants);
  }

  void substitute() {
    Number coef[kMostLaneFeatures];
    Number intercept = mean(features_);
    Number rest = mean_rest(features_);
    for (Index j = features_ - 1; j >= 0; --j) {
      coef[j] = lower(features_, j);
      for (Index k = j + 1; k < features_; ++k) coef[j] = fma(-lower(k, j), coef[k], coef[j]);
      Plain::put(solution_, kCoefficients + j, rounded(coef[j]));
      intercept = fma(-mean(j), coef[j], intercept);
      rest = fma(-mean_rest(j), coef[j], rest);
    }
    Plain::put(solution_, kIntercept, rounded(intercept + rest));
  }

  // vᵀ·(L·D·Lᵀ)⁻¹·v, for a v that is zero before `first`. Overwrites v.
  Vec inverse_form(Vec* v, Index first) const {
    Vec total = {};
    for (Index i = first; i < features_; ++i) {
      for (Index k = first; k < i; ++k) v[i] = fma(-rounded(lower(i, k)), v[k], v[i]);
      total = fma(v[i] * rounded(inverse_[i]), v[i], total);
    }
    return total;
  }

  // As in refinement.cpp, each coefficient is to be accurate relative to itself or, if that is
  // larger, to its standard error. All sizes here are squared effects on the fit.
  void judge() {
    Vec v[kMostLaneFeatures];
    Vec inflation = {};
    Vec nearness = {};
    Vec size = rounded(product(features_, features_));
    Vec least = size;
    for (Index j = 0; j < features_; ++j) {
      for (Index i = j; i < features_; ++i) v[i] = broadcast(i == j);
      const Mask kept = rounded(inverse_[j]) > 0;
      const Vec variance = kept ? inverse_form(v, j) : Vec{};
      const Vec squares = rounded(product(j, j)) + alpha_;
      const Vec coef = Plain::get(solution_, kCoefficients + j);
      const Vec effect = coef * squares * coef;
      Plain::put(solution_, kCoefficients + features_ + j, variance);
      inflation = fma(variance, squares, inflation);
      nearness = fma(variance, noise_[j], nearness);
      size += effect;
      least = (kept & (effect < least)) ? effect : least;
    }
    if (centre_) {
      for (Index j = 0; j < features_; ++j) v[j] = rounded(mean(j));
      const Vec variance = inverse_form(v, 0) + 1 / weight();
      const Vec intercept = Plain::get(solution_, kIntercept);
      Plain::put(solution_, kInterceptVariance, variance);
      least = -max(-least, -intercept / variance * intercept);
    }
    const Vec residual_variance =
        Plain::get(solution_, kResidualSquares) / rounded(E::get(moments_, kLaneRows));
    const Vec error = kProductError * inflation;
    Plain::put(solution_, kResidualError, kProductError * size);
    Plain::put(solution_, kOthersIndependent, flag(~lost_pivot_ & (nearness < 1.0 / 16)));
    Plain::put(solution_, kAccurate,
               flag(error * error * size <= 1e-18 * max(least, residual_variance)));
  }

  Index features_;
  bool centre_;
  const double* moments_;
  Vec alpha_;
  double* factor_;
  double* solution_;
  Mask lost_pivot_ = {};
  Vec noise_[kMostLaneFeatures];
  Number inverse_[kMostLaneFeatures];  // Of D, or zero for a column that is left out.
};

inline void solve_lanes(LaneShape shape, const double* moments, LaneProblem problem, double* factor,
                        double* solution) {
  for (Index lane = 0; lane < kStrip; lane += kLanes) {
    const Vec alpha = load(problem.alphas + lane);
    if (shape.parts == 1) {
      LaneSolver<1>(shape, moments + lane, alpha, factor + lane, solution + lane)
          .solve(problem.epsilons);
    } else {
      LaneSolver<2>(shape, moments + lane, alpha, factor + lane, solution + lane)
          .solve(problem.epsilons);
    }
  }
}

}  // namespace
}  // namespace fastfit
