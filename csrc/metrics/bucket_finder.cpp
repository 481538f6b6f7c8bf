#include "metrics/bucket_finder.hpp"

#include <algorithm>
#include <bit>
#include <span>

#include "metrics/score_keys.hpp"

namespace fastfit {
namespace {

constexpr std::size_t kCellsPerSplitter = 8;
constexpr int kMostZoneBits = 12;  // Scores of both signs then have a zone for each exponent.

// Marks a cell that has splitters inside it.
constexpr int kSearchBit = 15;

int bits_of(std::uint64_t value) {
  return static_cast<int>(std::bit_width(value));
}

}  // namespace

inline std::uint32_t BucketFinder::cell_of(std::uint64_t rank) const {
  const std::uint64_t distance = std::min(std::max(rank, low_), high_) - low_;
  const Zone zone = zones_[distance >> zone_shift_];
  return static_cast<std::uint32_t>(distance >> zone.shift) + zone.offset;
}

// The first cell takes all ranks below it too.
std::uint64_t BucketFinder::cell_start(std::uint64_t rank) const {
  if (cell_of(rank) == 0) return 0;
  const std::uint32_t shift = zones_[(rank - low_) >> zone_shift_].shift;
  return rank >> shift << shift;
}

// Zones start at multiples of their size, so kTopBit starts a cell, and never the first.
void BucketFinder::cut_zones(const std::vector<std::uint64_t>& splitters) {
  const int zone_bits = std::min(bits_of(splitters.size()) + 4, kMostZoneBits);
  high_ = splitters.back();
  zone_shift_ = std::max(bits_of(high_ - (splitters.front() - 1)) - zone_bits, 0);
  low_ = (splitters.front() - 1) >> zone_shift_ << zone_shift_;
  zones_.resize(((high_ - low_) >> zone_shift_) + 1);
  std::uint32_t cells = 0;
  std::size_t next = 0;
  for (std::uint64_t z = 0; z < zones_.size(); ++z) {
    const std::size_t first = next;
    while (next < splitters.size() && (splitters[next] - low_) >> zone_shift_ == z) ++next;
    const int wanted = next == first ? 0 : bits_of((next - first) * kCellsPerSplitter - 1);
    const int bits = std::min(wanted, zone_shift_);
    zones_[z] = {cells - static_cast<std::uint32_t>(z << bits),
                 static_cast<std::uint32_t>(zone_shift_ - bits)};
    cells += std::uint32_t{1} << bits;
  }
  first_buckets_.resize(cells);
}

BucketFinder::BucketFinder(std::vector<std::uint64_t>& splitters) {
  cut_zones(splitters);
  const std::size_t count = splitters.size();
  std::size_t most_inside = 0;
  auto unfilled = first_buckets_.begin();
  for (std::size_t begin = 0, end = 0; begin < count; begin = end) {
    const std::uint32_t cell = cell_of(splitters[begin]);
    const std::uint64_t start = cell_start(splitters[begin]);
    bool encloses_one_score = false;
    for (; end < count && cell_of(splitters[end]) == cell; ++end)
      encloses_one_score |= end + 1 < count && splitters[end + 1] == splitters[end] + 1;
    const bool moves = end - begin <= 2 && !encloses_one_score;
    std::size_t inside = begin;
    while (inside < end && (moves || splitters[inside] == start)) splitters[inside++] = start;
    most_inside = std::max(most_inside, end - inside);
    std::fill(unfilled, first_buckets_.begin() + cell, static_cast<std::uint16_t>(begin));
    first_buckets_[cell] =
        static_cast<std::uint16_t>(inside | std::size_t{inside < end} << kSearchBit);
    unfilled = first_buckets_.begin() + cell + 1;
  }
  std::fill(unfilled, first_buckets_.end(), static_cast<std::uint16_t>(count));

  first_step_ = static_cast<Index>(std::bit_floor(most_inside));
  if (first_step_ == 0) return;
  last_ranks_.assign(count + 2 * first_step_, UINT64_MAX);
  for (std::size_t b = 0; b < count; ++b) last_ranks_[b] = splitters[b] - 1;
}

void BucketFinder::find(const std::uint64_t* ranks, Index count, std::uint16_t* buckets) const {
  for (Index i = 0; i < count; ++i) buckets[i] = first_buckets_[cell_of(ranks[i])];
  if (first_step_ == 0) return;
  std::uint16_t searched[kScoreBlock];
  Index searches = 0;
  for (Index i = 0; i < count; ++i) {
    searched[searches] = static_cast<std::uint16_t>(i);
    searches += buckets[i] >> kSearchBit;
    buckets[i] &= (1 << kSearchBit) - 1;
  }
  for (Index step = first_step_; step > 0; step /= 2) {
    const std::uint64_t* ahead = last_ranks_.data() + step - 1;
    for (const Index i : std::span(searched, searches)) {
      const Index beyond = -static_cast<Index>(ahead[buckets[i]] < ranks[i]);
      buckets[i] = static_cast<std::uint16_t>(buckets[i] + (beyond & step));
    }
  }
}

}  // namespace fastfit
