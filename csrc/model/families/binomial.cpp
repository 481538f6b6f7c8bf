// −y·ln p − (1 − y)·ln(1 − p), where a link gives the probability p of a score. y is the second of
// two classes or, with the parameter "proportions", the share of some trials that succeeded.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "model/families/family_registry.hpp"

namespace fastfit {
namespace {

struct LinkFacts {
  double curvature;  // Its expectation at p = ½.
  Index cost;
  double separated_loss;  // A row whose loss is under it has a score of the sign of its class.
};

LinkFacts facts_of(BinomialLink link) {
  if (link == BinomialLink::logit) return {0.25, 12, std::numbers::ln2};
  if (link == BinomialLink::probit) return {2 * std::numbers::inv_pi, 24, std::numbers::ln2};
  return {square(std::numbers::ln2), 24, -std::log1p(-std::exp(-1.0))};
}

// Finite scores fit a proportion exactly, and leave it a loss. So proportions keep the defaults.
LossTraits traits_of(const LinkFacts& link, bool of_classes) {
  LossTraits traits{.curvature = link.curvature, .cost = link.cost, .saturates = true};
  if (!of_classes) return traits;
  traits.value_is_excess = true;
  traits.fits_exactly = false;
  traits.separated_loss = 0.99 * link.separated_loss;
  return traits;
}

template <BinomialLink kLink>
class Binomial final : public Family {
 public:
  explicit Binomial(const FamilyName::Parameters& given)
      : Binomial(!given.contains("proportions")) {}

  void evaluate(const LossBlock& block) const override { kernels().binomial_loss(block, kLink); }

  double least_loss(double y) const override {
    return y > 0 && y < 1 ? -y * std::log(y) - (1 - y) * std::log1p(-y) : 0;
  }

  Start start(const TargetSample& sample) const override {
    const auto count = static_cast<double>(sample.sorted.size());
    const double ones = std::accumulate(sample.sorted.begin(), sample.sorted.end(), 0.0);
    const double offset =
        std::accumulate(sample.offsets.begin(), sample.offsets.end(), 0.0) / count;
    const double smoothed = (ones + 0.5) / (count + 1);
    if (domain.zero_or_one) return {{score_of(smoothed) - offset}, traits.curvature};
    // Many trials can give proportions far under 1 / count, and a curvature as small.
    const double mean = ones > 0 && ones / count < 1 ? ones / count : smoothed;
    const double score = score_of(mean);
    return {{score - offset}, derivatives(mean, score)(0, 2)};
  }

  double score_of(double mean) const override {
    if (kLink == BinomialLink::logit) return std::log(mean / (1 - mean));
    if (kLink == BinomialLink::cloglog) return std::log(-std::log1p(-mean));
    // Newton's method on −ln Φ, which is convex, from the side on which it cannot overshoot. Six
    // steps reach the last digit anywhere.
    const double goal = -std::log(std::min(mean, 1 - mean));
    double score = -std::sqrt(2 * goal);
    for (int step = 0; step < 6; ++step) {
      const Matrix found = derivatives(1, score);
      score -= (found(0, 0) - goal) / found(0, 1);
    }
    return mean < 0.5 ? score : -score;
  }

  // Two classes get a probability each, and a proportion only that of success.
  Index implied_scores() const override { return domain.zero_or_one ? 1 : 0; }

  const double* means(VectorSet<const double> z, Index rows, bool logarithms,
                      double* scratch) const override {
    for (Index k = implied_scores(); k < z.count; ++k) {
      double* of_one = scratch + k * z.stride;
      kernels().binomial_probabilities(kLink, z.data + k * z.stride, rows, logarithms,
                                       of_one - implied_scores() * z.stride, of_one);
    }
    return scratch;
  }

 private:
  explicit Binomial(bool of_classes)
      : Family(traits_of(facts_of(kLink), of_classes),
               of_classes ? Domain{.zero_or_one = true} : Domain{.least = 0, .most = 1}) {}

  Matrix derivatives(double y, double score) const {
    Matrix z(1, 1);
    z(0, 0) = score;
    return evaluate_rows(*this, {&y, 1}, z);
  }
};

const bool kLogistic = register_family<Binomial<BinomialLink::logit>>("logistic");
const bool kProbit = register_family<Binomial<BinomialLink::probit>>("probit");
const bool kCloglog = register_family<Binomial<BinomialLink::cloglog>>("cloglog");

}  // namespace
}  // namespace fastfit
