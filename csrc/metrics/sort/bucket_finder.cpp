#include "metrics/sort/bucket_finder.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "metrics/sort/score_keys.hpp"

namespace fastfit {
namespace {

constexpr std::size_t kCellsPerSplitter = 8;
constexpr int kMostZoneBits = 12;  // Scores of both signs then have a zone for each exponent.

// Marks a cell that has splitters inside it.
constexpr int kSearchBit = 15;

// A look-up in the crowd's table costs about two steps of the search.
constexpr std::size_t kMostPlainlySearched = 15;
constexpr int kCrowdBits = 5;  // Of cells, in each doubling of the distance.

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

// The exponent and the leading bits of the distance, as a double.
inline std::size_t BucketFinder::crowd_cell_of(std::uint64_t rank) const {
  const auto half_distance = static_cast<std::int64_t>((std::max(rank, crowd_) - crowd_) / 2);
  const auto bits = std::bit_cast<std::uint64_t>(static_cast<double>(half_distance) + 1);
  return (bits - std::bit_cast<std::uint64_t>(1.0)) >> (52 - kCrowdBits);
}

// Returns the most splitters that are then left to search.
std::size_t BucketFinder::cut_crowd(const std::vector<std::uint64_t>& splitters,
                                    std::uint64_t crowd) {
  crowd_ = crowd;
  crowd_buckets_.resize(crowd_cell_of(UINT64_MAX) + 2);
  for (const std::uint64_t splitter : splitters) ++crowd_buckets_[crowd_cell_of(splitter) + 1];
  std::partial_sum(crowd_buckets_.begin(), crowd_buckets_.end(), crowd_buckets_.begin());
  std::size_t most_left = 0;
  for (std::size_t k = 0; k < splitters.size(); ++k) {
    const std::size_t first =
        std::max<std::size_t>(first_buckets_[cell_of(splitters[k])] & ((1 << kSearchBit) - 1),
                              crowd_buckets_[crowd_cell_of(splitters[k])]);
    if (first <= k) most_left = std::max(most_left, k + 1 - first);
  }
  return most_left;
}

BucketFinder::BucketFinder(std::vector<std::uint64_t>& splitters) {
  cut_zones(splitters);
  const std::size_t count = splitters.size();
  std::size_t most_inside = 0;
  std::uint64_t crowd = 0;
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
    if (end - inside > most_inside) {
      most_inside = end - inside;
      crowd = splitters[inside];
    }
    std::fill(unfilled, first_buckets_.begin() + cell, static_cast<std::uint16_t>(begin));
    first_buckets_[cell] =
        static_cast<std::uint16_t>(inside | std::size_t{inside < end} << kSearchBit);
    unfilled = first_buckets_.begin() + cell + 1;
  }
  std::fill(unfilled, first_buckets_.end(), static_cast<std::uint16_t>(count));

  if (most_inside > kMostPlainlySearched) most_inside = cut_crowd(splitters, crowd);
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
  if (!crowd_buckets_.empty()) {
    for (const Index i : std::span(searched, searches))
      buckets[i] = std::max(buckets[i], crowd_buckets_[crowd_cell_of(ranks[i])]);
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
