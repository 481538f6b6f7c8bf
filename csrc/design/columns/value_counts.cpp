#include "design/columns/value_counts.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kBlockRows = 512;
// Until the end a table may hold more, which spares most searches for the bits to drop.
constexpr Index kMostHeld = 3 * kMostValueBins / 2;

// A hash table of the bins.
class Bins {
 public:
  // It has room for so many values, at a quarter full.
  Bins(Index values, int dropped_bits)
      : bins_(std::bit_ceil(4 * static_cast<std::size_t>(std::min(values, kMostValueBins)))),
        hash_shift_(64 - std::countr_zero(bins_.size())),
        dropped_bits_(dropped_bits) {}

  int dropped_bits() const { return dropped_bits_; }

  void add(const Column& values, const std::optional<Column>& counts, Range chunk) {
    for_each_block(chunk, kBlockRows, [&](Range rows) {
      double scratch[2][kBlockRows];
      const double* x = values.read(rows, scratch[0]);
      const double* own = read_weights(counts, rows, scratch[1]);
      double greatest = greatest_;
      for (Index i = 0; i < rows.size(); ++i) {
        if (!std::isfinite(x[i])) continue;
        const double value = x[i] + 0;  // That makes 0 of −0.
        greatest = std::max(greatest, value);
        insert({value, own ? own[i] : 1});
      }
      greatest_ = greatest;
      make_room(kMostHeld);
    });
  }

  void merge(const Bins& other) {
    if (other.dropped_bits_ > dropped_bits_) rebuild(other.dropped_bits_);
    for (const Bin& bin : other.bins_) insert(bin);
    greatest_ = std::max(greatest_, other.greatest_);
    make_room(kMostHeld);
  }

  ValueCounts result() {
    make_room(kMostValueBins);
    std::erase_if(bins_, [](const Bin& bin) { return bin.count == 0; });
    std::ranges::sort(bins_, {}, &Bin::least);
    ValueCounts found{Vector(bins_.size()), Vector(bins_.size()), dropped_bits_, greatest_};
    std::ranges::transform(bins_, found.values.begin(), &Bin::least);
    std::ranges::transform(bins_, found.counts.begin(), &Bin::count);
    return found;
  }

 private:
  struct Bin {
    double least;
    double count;
  };

  std::uint64_t key_of(double value) const {
    return std::bit_cast<std::uint64_t>(value) >> dropped_bits_;
  }

  void insert(Bin added) {
    if (added.count == 0) return;
    const std::uint64_t key = key_of(added.least);
    std::size_t place = (key ^ key >> 32) * 0x9E3779B97F4A7C15 >> hash_shift_;
    while (bins_[place].count != 0 && key_of(bins_[place].least) != key)
      place = (place + 1) & (bins_.size() - 1);
    Bin& bin = bins_[place];
    if (bin.count == 0) {
      bin = added;
      ++size_;
    } else {
      bin = {std::min(bin.least, added.least), bin.count + added.count};
    }
  }

  void make_room(Index most) {
    if (size_ <= most) return;
    if (dropped_bits_ == 0) rebuild(bits_to_drop());
    while (size_ > kMostValueBins) rebuild(dropped_bits_ + 1);
  }

  // This spares some forty rebuilds. Two neighbours share a bin once all the bits in which they
  // differ are dropped.
  int bits_to_drop() const {
    std::vector<std::uint64_t> keys;
    keys.reserve(size_);
    for (const Bin& bin : bins_) {
      if (bin.count != 0) keys.push_back(key_of(bin.least));
    }
    std::ranges::sort(keys);
    Index joined[65] = {};
    for (Index k = 1; k < size_; ++k) ++joined[std::bit_width(keys[k] ^ keys[k - 1])];
    int bits = 0;
    for (Index left = size_; left > kMostValueBins;) left -= joined[++bits];
    return bits;
  }

  void rebuild(int dropped_bits) {
    const std::vector<Bin> old = std::exchange(bins_, std::vector<Bin>(bins_.size()));
    dropped_bits_ = dropped_bits;
    size_ = 0;
    for (const Bin& bin : old) insert(bin);
  }

  std::vector<Bin> bins_;
  int hash_shift_;
  int dropped_bits_;
  Index size_ = 0;
  double greatest_ = -INFINITY;
};

}  // namespace

ValueCounts count_values(const Column& values, const std::optional<Column>& counts,
                         int dropped_bits) {
  // All the rows drop at least the bits that the first do, which spares each task that search.
  const Index head = std::min(values.size, 4 * kMostValueBins);
  Bins all(values.size, dropped_bits);
  all.add(values, counts, {0, head});
  if (head == values.size) return all.result();
  const Index rest = values.size - head;
  const Partition chunks{rest, std::max(32 * kMostValueBins, ceil_div(rest, 64))};
  all.merge(reduce_chunks(chunks, [&](Range chunk) {
    Bins part(values.size, all.dropped_bits());
    part.add(values, counts, {head + chunk.begin, head + chunk.end});
    return part;
  }));
  return all.result();
}

}  // namespace fastfit
