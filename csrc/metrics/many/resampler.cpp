#include "metrics/many/resampler.hpp"

namespace fastfit {
namespace {

// Steele, Lea and Flood's SplitMix64: a counter, and a hash of it.
class Random {
 public:
  explicit Random(std::uint64_t state) : state_(state) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
  }

  Index below(Index count) {
    return static_cast<Index>(__uint128_t{next()} * static_cast<std::uint64_t>(count) >> 64);
  }

 private:
  std::uint64_t state_;
};

}  // namespace

void Resampler::draw(Index resample, std::span<double> counts) const {
  Random random(Random(Random(seed_).next() + resample).next());
  std::vector<std::int32_t> drawn(units_);
  if (strata_) {
    for (Index stratum = 0; stratum < strata_->count(); ++stratum) {
      const auto units = strata_->of(stratum);
      for (Index k = 0; k < std::ssize(units); ++k) ++drawn[units[random.below(std::ssize(units))]];
    }
  } else {
    for (Index k = 0, units = units_; k < units; ++k) ++drawn[random.below(units)];
  }
  if (clusters_.empty()) {
    kernels().to_doubles({reinterpret_cast<const char*>(drawn.data()), 4, Type::i32}, units_,
                         counts.data());
  } else {
    for (Index i = 0; i < rows(); ++i) counts[i] = drawn[clusters_[i]];
  }
}

}  // namespace fastfit
