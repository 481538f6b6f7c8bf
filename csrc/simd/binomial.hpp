// The probabilities of 0 and of 1 through each link, and their losses. The rarer outcome's is found
// directly and never as a difference from 1, so both tails keep their digits.
#pragma once

#include "simd/losses.hpp"

namespace fastfit {
namespace {

// The loss is minus the logarithm of the probability, and its derivatives are in the score.
struct Outcome {
  Vec probability;
  Derivatives loss;
};

struct Outcomes {
  Outcome zero;
  Outcome one;
};

// For a link that is symmetric about z = 0, from the outcomes at the score |z|.
FASTFIT_INLINE Outcomes by_symmetry(Vec z, const Outcome& rarer, const Outcome& likelier) {
  const auto pick = [z](const Outcome& above, const Outcome& below) {
    return Outcome{z > 0 ? above.probability : below.probability,
                   {z > 0 ? above.loss.value : below.loss.value,
                    z > 0 ? above.loss.gradient : -below.loss.gradient,
                    z > 0 ? above.loss.curvature : below.loss.curvature}};
  };
  return {pick(rarer, likelier), pick(likelier, rarer)};
}

FASTFIT_INLINE Outcomes logit_outcomes(Vec z) {
  const Vec odds = exp_negative(-abs(z));
  const Vec likelier = 1 / (1 + odds);
  const Vec rarer = odds * likelier;
  const Vec least_loss = log_one_plus(odds, likelier);
  return by_symmetry(z, {rarer, {abs(z) + least_loss, likelier, rarer * likelier}},
                     {likelier, {least_loss, -rarer, rarer * likelier}});
}

// φ(t) / Φ(−t) − t for t ≥ 0, which falls from 0.8 like 1 / t.
FASTFIT_INLINE Vec normal_hazard_excess(Vec t) {
  // Times t + 4, it is within 6e-17 of this polynomial in u = (t − 4) / (t + 4). The coefficients
  // are from mpmath's chebyfit on [−1, 1] at 50 digits, with the highest power first.
  static constexpr double kCoefficients[28] = {
      1.6032788795386732e-08,  -2.0720960346813525e-08, -1.4360935380845031e-07,
      2.5575598560518874e-07,  5.856091601311411e-07,   -1.6907513438144842e-06,
      -1.1708386948108753e-06, 8.114491573713766e-06,   -1.4060247434863265e-06,
      -3.170894333965478e-05,  2.5559015582861455e-05,  0.00010488780723204895,
      -0.0001503099414745899,  -0.0002892919343453747,  0.0006654877420034621,
      0.0005948560376954562,   -0.0024857901680142395,  -0.00037358598026898405,
      0.00796141079607631,     -0.004488589888986743,   -0.020800454273858873,
      0.0316565274896319,      0.0337036676512472,      -0.13822449147914684,
      0.06751792792283014,     0.40195670380623516,     -1.1822045015192797,
      1.8048571559157687};
  const Vec inverse = 1 / (t + 4);
  const Vec u = fma(broadcast(-8), inverse, broadcast(1));
  Vec odd = broadcast(kCoefficients[0]);
  Vec even = broadcast(kCoefficients[1]);
  FASTFIT_UNROLL
  for (int k = 2; k < 28; k += 2) {
    odd = fma(odd, u * u, broadcast(kCoefficients[k]));
    even = fma(even, u * u, broadcast(kCoefficients[k + 1]));
  }
  return fma(odd, u, even) * inverse;
}

// φ(t) for t ≥ 0. The rounding of t² would cost three digits in the tail, so it is put back.
FASTFIT_INLINE Vec normal_density(Vec t) {
  constexpr double kOverRootTwoPi = 0.3989422804014327;
  t = t > 40 ? broadcast(40) : t;
  const Vec high = from_bits(bits_of(t) & -(std::int64_t{1} << 27));  // Its square is exact.
  const Vec square = t * t;
  const Vec lost = fma(t - high, t + high, high * high - square);
  return exp_negative(-0.5 * square) *
         fma(lost, broadcast(-kOverRootTwoPi / 2), broadcast(kOverRootTwoPi));
}

// The probability of 1 is Φ(z).
FASTFIT_INLINE Outcomes probit_outcomes(Vec z) {
  constexpr double kRootTwoPi = 2.5066282746310007;
  const Vec t = abs(z);
  const Vec excess = normal_hazard_excess(t);
  const Vec hazard = t + excess;
  const Vec density = normal_density(t);
  const Vec rarer = density / hazard;
  const Vec likelier = 1 - rarer;
  const Vec inverse = 1 / likelier;
  const Vec slope = density * inverse;
  return by_symmetry(
      z, {rarer, {fma(0.5 * t, t, log(kRootTwoPi * hazard)), hazard, hazard * excess}},
      {likelier, {log_one_plus(rarer * inverse, likelier), -slope, slope * (slope + t)}});
}

// The probability of 1 is p = 1 − e^(−rate), where the rate is e^z.
FASTFIT_INLINE Outcomes cloglog_outcomes(Vec z) {
  const Vec whole_rate = exp(z);
  const Vec rate = whole_rate > 800 ? broadcast(800) : whole_rate;  // From there on, p is 1.
  const Vec none = exp_negative(-rate);

  // Below a rate of 1, p = rate·(1 − shortfall), with shortfall = rate/2! − rate²/3! + …
  const Mask is_low = z < 0;
  double coefficient = 1.0 / 6402373705728000;  // 1 / 18!
  Vec series = broadcast(coefficient);
  FASTFIT_UNROLL
  for (int order = 18; order > 2; --order) {
    coefficient *= order;
    series = fma(series, -rate, broadcast(order == 3 ? 0.5 : coefficient));
  }
  const Vec shortfall = is_low ? rate * series : none;
  const Vec rest = 1 - shortfall;  // p, or below that rate p / rate.
  const Vec inverse = 1 / rest;

  const Vec value = log_one_plus(shortfall * inverse, rest) - (is_low ? z : Vec{});
  const Vec slope = (is_low ? none : rate * none) * inverse;
  const Vec excess = (is_low ? shortfall : (rate - 1) + none) * inverse;  // rate / p − 1
  return {{none, {whole_rate, whole_rate, whole_rate}},
          {is_low ? rate * rest : rest, {value, -slope, slope * excess}}};
}

// An outcome with no share adds nothing, even if its loss is infinite.
FASTFIT_INLINE Derivatives mixed_loss(Vec y, const Outcomes& outcomes) {
  const auto mix = [y](Vec of_zero, Vec of_one) {
    return (y == 1 ? Vec{} : (1 - y) * of_zero) + (y == 0 ? Vec{} : y * of_one);
  };
  const Derivatives& zero = outcomes.zero.loss;
  const Derivatives& one = outcomes.one.loss;
  return {mix(zero.value, one.value), mix(zero.gradient, one.gradient),
          mix(zero.curvature, one.curvature)};
}

// The logit's loss is linear in y, which saves the mixing.
inline void logistic_loss(const LossBlock& block) {
  apply_loss(block, [](Vec y, Vec z) {
    const Vec odds = exp_negative(-abs(z));
    const Vec likelier = 1 / (1 + odds);
    const Vec rarer = odds * likelier;
    const Vec missed = z > 0 ? 1 - y : y;  // The label's share in the rarer class.
    return Derivatives{fma(missed, abs(z), log_one_plus(odds, likelier)),
                       z > 0 ? missed - rarer : rarer - missed, rarer * likelier};
  });
}

inline void binomial_loss(const LossBlock& block, BinomialLink link) {
  if (link == BinomialLink::probit) {
    apply_loss(block, [](Vec y, Vec z) { return mixed_loss(y, probit_outcomes(z)); });
  } else if (link == BinomialLink::cloglog) {
    apply_loss(block, [](Vec y, Vec z) { return mixed_loss(y, cloglog_outcomes(z)); });
  } else {
    logistic_loss(block);
  }
}

inline void binomial_probabilities(BinomialLink link, const double* z, Index rows, bool logarithms,
                                   double* of_zero, double* of_one) {
  // With a loop of their own, plain probabilities cost no logarithm.
  const auto store_all = [=](auto outcomes_of) {
    for (Index i = 0; i < rows && logarithms; i += kLanes) {
      const Outcomes found = outcomes_of(load(z + i));
      store(of_zero + i, 0 - found.zero.loss.value);
      store(of_one + i, 0 - found.one.loss.value);
    }
    for (Index i = 0; i < rows && !logarithms; i += kLanes) {
      const Outcomes found = outcomes_of(load(z + i));
      store(of_zero + i, found.zero.probability);
      store(of_one + i, found.one.probability);
    }
  };
  if (link == BinomialLink::probit) {
    store_all([](Vec scores) __attribute__((always_inline)) { return probit_outcomes(scores); });
  } else if (link == BinomialLink::cloglog) {
    store_all([](Vec scores) __attribute__((always_inline)) { return cloglog_outcomes(scores); });
  } else {
    store_all([](Vec scores) __attribute__((always_inline)) { return logit_outcomes(scores); });
  }
}

}  // namespace
}  // namespace fastfit
