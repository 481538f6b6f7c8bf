#include "solvers/additive/strengths.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace fastfit::additive {
namespace {

constexpr double kTiny = 1e-12;
constexpr double kGrowth = 1.6;
constexpr double kMostPace = 6;
constexpr double kMostStep = 2.5;  // In the logarithm of a strength.

struct PoolSums {
  PenaltySize size;
  double strengths = 0;
  double members = 0;

  // The mean of a gamma prior on the members' strengths, after a step that they all share.
  double centre() const {
    const double ratio = (size.expected + kTiny) / (size.found + kTiny);
    return strengths / members * std::clamp(ratio, 0.2, 5.0);
  }

  // Whether a member's penalty is larger than chance would make the largest of so many.
  bool stands_out(const PenaltySize& own) const {
    const double usual = size.found * std::max(own.expected / size.expected, 1 / members);
    return own.found > (2 * std::log(members) + 2) * usual;
  }
};

}  // namespace

double step_strengths(std::span<Strength* const> strengths, std::span<const PenaltySize> sizes,
                      const StrengthLimits& limits) {
  std::map<Pool, PoolSums> pools;
  for (Index j = 0; j < std::ssize(sizes); ++j) {
    PoolSums& pool = pools[strengths[j]->pool];
    pool.size.found += sizes[j].found;
    pool.size.expected += sizes[j].expected;
    pool.strengths += strengths[j]->value;
    ++pool.members;
  }
  double steepest = 0;
  for (Index j = 0; j < std::ssize(sizes); ++j) {
    Strength& own = *strengths[j];
    const PoolSums& pool = pools[own.pool];
    if (pool.stands_out(sizes[j])) own.pool = Pool::none;
    const double pooling = own.pool == Pool::none || pool.members < 2 ? 0 : limits.pooling;
    const double expected = std::max(sizes[j].expected, kTiny) + pooling;
    const double found = std::max(sizes[j].found, kTiny) + pooling * own.value / pool.centre();
    const double step = std::log(expected / found);
    // Plain steps crawl, so those that keep their direction grow.
    const double pace = step * own.pace > 0 ? std::min(std::abs(own.pace) * kGrowth, kMostPace) : 1;
    own.pace = std::copysign(pace, step);
    const double wanted = own.value * std::exp(std::clamp(pace * step, -kMostStep, kMostStep));
    own.value = std::clamp(wanted, limits.least, limits.most);
    if (own.value == wanted)
      steepest =
          std::max(steepest, std::abs(expected - found) / std::sqrt(std::max(expected, 1.0)));
  }
  return steepest;
}

}  // namespace fastfit::additive
