// The bootstrap's resamples, as the number of times that each row is drawn.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "design/columns/factor.hpp"

namespace fastfit {

// A unit is a row, or a cluster of rows. Each stratum draws as many of its units as it has.
class Resampler {
 public:
  // `clusters` has each row's unit, or is empty. `strata` lists the units of each, or is absent.
  Resampler(Index units, std::vector<std::int32_t> clusters, std::optional<LevelRows> strata,
            std::uint64_t seed)
      : units_(units), clusters_(std::move(clusters)), strata_(std::move(strata)), seed_(seed) {}

  Index rows() const { return clusters_.empty() ? units_ : std::ssize(clusters_); }

  // The result depends on the seed and the number alone.
  void draw(Index resample, std::span<double> counts) const;

 private:
  Index units_;
  std::vector<std::int32_t> clusters_;
  std::optional<LevelRows> strata_;
  std::uint64_t seed_;
};

}  // namespace fastfit
