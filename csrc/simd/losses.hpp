// Each row's loss and derivatives, and the probabilities behind the cross-entropies.
#pragma once

#include "simd/math.hpp"
#include "simd/sums.hpp"

namespace fastfit {
namespace {

struct Derivatives {
  Vec value;
  Vec gradient;
  Vec curvature;
};

template <class Formula>
FASTFIT_INLINE void apply_loss(const LossBlock& block, const Formula& formula) {
  for (Index i = 0; i < block.rows; i += kLanes) {
    const Derivatives found = formula(load(block.y + i), load(block.z + i));
    store(block.value + i, found.value);
    store(block.gradient + i, found.gradient);
    store(block.curvature + i, found.curvature);
  }
}

inline void huber_loss(const LossBlock& block, double delta) {
  // Outliers get a sliver of their secant slope as curvature, so that Newton's method has a step of
  // sensible size when no row is within delta. Elsewhere it changes the step by about this share.
  constexpr double kOutlierShare = 1e-4;
  apply_loss(block, [delta](Vec y, Vec z) {
    const Vec error = z - y;
    const Mask outlier = abs(error) > delta;
    const Vec clipped = outlier ? (error > 0 ? broadcast(delta) : broadcast(-delta)) : error;
    return Derivatives{clipped * (error - 0.5 * clipped), clipped,
                       outlier ? kOutlierShare * clipped / error : broadcast(1)};
  });
}

inline void pinball_loss(const LossBlock& block, double above, double below) {
  apply_loss(block, [=](Vec y, Vec z) {
    const Vec slope = y > z ? broadcast(-above) : (y < z ? broadcast(below) : Vec{});
    return Derivatives{slope * (z - y), slope, Vec{}};
  });
}

inline void poisson_loss(const LossBlock& block) {
  apply_loss(block, [](Vec y, Vec z) {
    const Vec mean = exp(z);
    return Derivatives{fma(-y, z, mean), mean - y, mean};
  });
}

inline void gamma_loss(const LossBlock& block) {
  apply_loss(block, [](Vec y, Vec z) {
    const Vec ratio = y * exp(-z);
    return Derivatives{z + ratio, 1 - ratio, ratio};
  });
}

// Outside powers 1 to 2 the second derivative can be negative, so its expectation stands in for it.
inline void tweedie_loss(const LossBlock& block, double power) {
  const double a = 2 - power;
  const double b = 1 - power;
  const bool is_convex = a > 0 && b < 0;
  apply_loss(block, [=, over_a = 1 / a, over_b = 1 / b](Vec y, Vec z) {
    const Vec of_mean = exp(a * z);
    const Vec of_target = y == 0 ? Vec{} : y * exp(b * z);
    return Derivatives{of_mean * over_a - of_target * over_b, of_mean - of_target,
                       is_convex ? a * of_mean - b * of_target : of_mean};
  });
}

// The logistic loss of the score z − ln θ, for y ones and θ zeros.
inline void negative_binomial_loss(const LossBlock& block, double theta, double log_theta) {
  apply_loss(block, [=](Vec y, Vec z) {
    const Vec score = z - log_theta;
    const Vec odds = exp_negative(-abs(score));
    const Vec likelier = 1 / (1 + odds);
    const Vec rarer = odds * likelier;
    const Vec missed = score > 0 ? broadcast(theta) : y;
    const Vec slope = missed * likelier - (score > 0 ? y : broadcast(theta)) * rarer;
    return Derivatives{fma(missed, abs(score), (y + theta) * log_one_plus(odds, likelier)),
                       score > 0 ? slope : -slope, (y + theta) * rarer * likelier};
  });
}

// The top score, and the sum of exp(z − top) over the other classes, which a sum with the top one's
// 1 would round away.
struct Softmax {
  Vec top;
  Vec top_class = {};
  Vec others = {};
  Vec inverse;

  // Writes each class's exp(z − top) to `odds`.
  FASTFIT_INLINE Softmax(const double* z, Index stride, Index classes, double* odds)
      : top(load(z)) {
    for (Index k = 1; k < classes; ++k) {
      top_class = load(z + k * stride) > top ? broadcast(static_cast<double>(k)) : top_class;
      top = max(load(z + k * stride), top);
    }
    for (Index k = 0; k < classes; ++k) {
      const Vec ratio = exp_negative(load(z + k * stride) - top);
      others += top_class == static_cast<double>(k) ? Vec{} : ratio;
      store(odds + k * stride, ratio);
    }
    inverse = 1 / (1 + others);
  }
};

inline void multinomial_loss(const LossBlock& block, Index classes) {
  for (Index i = 0; i < block.rows; i += kLanes) {
    const Softmax softmax(block.z + i, block.stride, classes, block.curvature + i);
    const Vec y = load(block.y + i);
    Vec own = {};
    for (Index k = 0; k < classes; ++k) {
      const Index at = k * block.stride + i;
      const Mask is_label = y == static_cast<double>(k);
      const Vec probability = load(block.curvature + at) * softmax.inverse;
      const Vec shortfall =
          y == softmax.top_class ? -softmax.others * softmax.inverse : probability - 1;
      own = is_label ? load(block.z + at) : own;
      store(block.gradient + at, is_label ? shortfall : probability);
      store(block.curvature + at, probability);
    }
    store(block.value + i, (softmax.top - own) + log_one_plus(softmax.others, softmax.inverse));
  }
}

inline void probabilities(VectorSet<const double> z, Index rows, bool logarithms, double* out) {
  for (Index i = 0; i < rows; i += kLanes) {
    const Softmax softmax(z.data + i, z.stride, z.count, out + i);
    const Vec log_total = logarithms ? log_one_plus(softmax.others, softmax.inverse) : Vec{};
    for (Index k = 0; k < z.count; ++k) {
      const Index at = k * z.stride + i;
      store(out + at, logarithms ? (load(z.data + at) - softmax.top) - log_total
                                 : load(out + at) * softmax.inverse);
    }
  }
}

inline void class_curvature_product(VectorSet<const double> p, const double* weights, Index rows,
                                    VectorSet<double> z) {
  for_each_vector(rows, [&](auto step) {
    Vec mean = {};
    for (Index k = 0; k < z.count; ++k)
      mean = fma(step.load(p.data + k * p.stride), step.load(z.data + k * z.stride), mean);
    const Vec weight = weights ? step.load(weights) : broadcast(1);
    for (Index k = 0; k < z.count; ++k) {
      double* own = z.data + k * z.stride;
      store(own + step.at, (step.load(own) - mean) * step.load(p.data + k * p.stride) * weight);
    }
  });
}

// Selecting by the weight, not multiplying, lets a row of zero weight have an infinite loss.
inline void weigh_losses(const LossBlock& block, Index outputs, const double* weights,
                         double* sums) {
  Vec totals[3] = {};
  for_each_vector(block.rows, [&](auto step) {
    const Vec weight = load_weights(step, weights);
    totals[0] += weight > 0 ? weight * load(block.value + step.at) : Vec{};
    totals[2] += weight;
  });
  for (Index k = 0; k < outputs; ++k) {
    double* gradient = block.gradient + k * block.stride;
    Vec total = {};
    for_each_vector(block.rows, [&](auto step) {
      const Vec weight = load_weights(step, weights);
      const Vec plain = weight > 0 ? load(gradient + step.at) : Vec{};
      total += weight * plain;
      totals[1] = fma(weight * plain, plain, totals[1]);
      store(gradient + step.at, weight * plain);
    });
    sums[3 + k] += sum(total);
  }
  for (int i = 0; i < 3; ++i) sums[i] += sum(totals[i]);
}

}  // namespace
}  // namespace fastfit
