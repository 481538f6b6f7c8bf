// Tweedie deviances. With a = 2 − power and t = ln(y / mean), half of a row's deviance is
// mean^a·t²·exp[0, t, a·t], where exp[…] is a divided difference. The textbook's three terms cancel
// when t is small or the power is near 1 or 2; this form does not.
#pragma once

#include "simd/math.hpp"
#include "simd/sums.hpp"

namespace fastfit {
namespace {

// For nodes within this distance of each other, kSeriesTerms terms leave an error under 1e-16.
constexpr double kSeriesReach = 0.5;
constexpr int kSeriesTerms = 15;

// exp[0, t, a·t] = Σ (1 + a + … + a^k)·t^k / (k + 2)!, summed in span·t so that no term overflows.
struct DevianceSeries {
  double span;  // Of the nodes 0, 1 and a.
  double coefficients[kSeriesTerms];

  explicit DevianceSeries(double a) : span(a > 1 ? a : (a < 0 ? 1 - a : 1)) {
    double powers = 1;
    double last = 1;
    double factorial = 2;
    for (int k = 0; k < kSeriesTerms; ++k) {
      coefficients[k] = powers / factorial;
      last /= span;
      powers = powers * (a / span) + last;
      factorial *= k + 3;
    }
  }

  FASTFIT_INLINE Mask reaches(Vec t) const { return abs(t) * span < kSeriesReach; }

  FASTFIT_INLINE Vec operator()(Vec t) const {
    Vec series = {};
    FASTFIT_UNROLL
    for (int k = kSeriesTerms - 1; k >= 0; --k)
      series = fma(series, t * span, broadcast(coefficients[k]));
    return series;
  }
};

// For any x > 0, subnormal too.
FASTFIT_INLINE Vec log_of_positive(Vec x) {
  const Mask tiny = x < 0x1p-1000;
  return log(tiny ? x * 0x1p100 : x) - (tiny ? broadcast(100 * (kLogTwoHigh + kLogTwoLow)) : Vec{});
}

// ln(y / mean), with all its digits however near the two are. `excess` is (y − mean) / mean.
FASTFIT_INLINE Vec log_ratio(Vec y, Vec mean, Vec excess) {
  const Vec ratio = y / mean;
  // Puts back what the ratio rounded away; 1 − excess + excess² is near enough to 1 / ratio.
  const Vec lost = (excess - (ratio - 1)) * fma(excess, excess - 1, broadcast(1));
  const Vec t = log(ratio) + (abs(excess) < 0.5 ? lost : Vec{});
  const Mask extreme = (ratio < 0x1p-1000) | (ratio > 0x1p1000);
  if (sum(extreme ? broadcast(1) : Vec{}) == 0) return t;
  return extreme ? log_of_positive(y) - log_of_positive(mean) : t;
}

// exp[0, −gap] = (1 − decay) / gap, given decay = exp(−gap).
FASTFIT_INLINE Vec mean_decay(Vec gap, Vec decay) {
  double coefficient = 1.0 / 1307674368000;  // 1 / 15!
  Vec series = broadcast(coefficient);
  FASTFIT_UNROLL
  for (int order = 15; order > 1; --order) {
    coefficient *= order;
    series = fma(series, -gap, broadcast(order <= 2 ? 1.0 : coefficient));
  }
  return gap < kSeriesReach ? series : (1 - decay) / gap;
}

// Half the deviance of any power but 0, 1 and 2.
struct HalfTweedieDeviance {
  double power;
  double a = 2 - power;
  // The least and the greatest of the nodes 0, 1 and a, and their distances from the middle one.
  double least = a < 0 ? a : 0;
  double greatest = a > 1 ? a : 1;
  double lower_gap = a < 0 ? -a : (a < 1 ? a : 1);
  double upper_gap = a < 0 ? 1 : (a < 1 ? power - 1 : 1 - power);
  DevianceSeries series{a};

  FASTFIT_INLINE Vec operator()(Vec y, Vec mean) const {
    const Vec excess = (y - mean) / mean;
    const Vec t = log_ratio(y > 0 ? y : mean, mean, y > 0 ? excess : Vec{});
    const Mask near = series.reaches(t);
    // The greatest exponential is taken out, so that only a result too large can overflow.
    const Vec top = near ? Vec{} : max(greatest * t, least * t);
    const Vec exponent = fma(broadcast(a), log_of_positive(mean), top);
    const Vec at_most_one = exp_negative(-abs(exponent));
    const Vec first = max(upper_gap * t, -lower_gap * t);
    const Vec second = max(lower_gap * t, -upper_gap * t);
    const Vec decay = exp_negative(-first);
    const Vec far = (mean_decay(first, decay) - decay * mean_decay(second, exp_negative(-second))) /
                    (first + second);
    const Vec without_y = 1 / a + (y < 0 ? (excess + 1) * (1 / (power - 1)) : Vec{});
    const Vec rest = y > 0 ? t * t * (near ? series(t) : far) : without_y;
    return exponent > 0 ? rest / at_most_one : rest * at_most_one;
  }
};

inline double sum_deviances(double power, const double* y, const double* prediction,
                            const double* weights, Index count) {
  constexpr double kLargest = __DBL_MAX__;
  const double least_y = power < 0 ? -kLargest : (power < 2 ? 0 : __DBL_DENORM_MIN__);
  const auto sum_of = [=](const auto& half_deviance) {
    Vec total = {};
    for_each_vector(count, [&](auto step) {
      const Vec padding = 1 - step.zero_rest(broadcast(1));
      const Vec truth = step.load(y) + padding;
      const Vec mean = step.load(prediction) + padding;
      const Vec weight = load_weights(step, weights);
      const Mask valid = (truth >= least_y) & (truth <= kLargest) & (mean > 0) & (mean <= kLargest);
      const Vec term = weight > 0 ? weight * half_deviance(truth, mean) : Vec{};
      total += valid ? term : broadcast(__builtin_nan(""));
    });
    return 2 * sum(total);
  };
  if (power != 1 && power != 2) return sum_of(HalfTweedieDeviance{power});
  const DevianceSeries series(2 - power);
  if (power == 1) {
    return sum_of([&](Vec truth, Vec mean) {
      const Vec t = log_ratio(truth > 0 ? truth : mean, mean, (truth - mean) / mean);
      return (series.reaches(t) & (truth > 0)) ? mean * t * t * series(t)
                                               : fma(truth, t, mean - truth);
    });
  }
  return sum_of([&](Vec truth, Vec mean) {
    const Vec excess = (truth - mean) / mean;
    const Vec t = log_ratio(truth, mean, excess);
    return series.reaches(t) ? t * t * series(t) : excess - t;
  });
}

}  // namespace
}  // namespace fastfit
