#include "metrics/regression/median.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include "linalg/double_double.hpp"
#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

constexpr Index kBlock = 1024;
constexpr Index kMostSampled = 1 << 14;

struct Item {
  double value;
  double weight;
};

// The errors within two limits, and the weight of the others.
struct Band {
  std::vector<Item> inside;
  double below = 0;
  double above = 0;
  double total = 0;

  void merge(const Band& other) {
    inside.insert(inside.end(), other.inside.begin(), other.inside.end());
    below += other.below;
    above += other.above;
    total += other.total;
  }
};

// The least value at which the weight so far reaches `wanted`. Reorders the items.
double select(std::span<Item> items, double wanted) {
  while (items.size() > 1) {
    const std::size_t half = items.size() / 2;
    std::ranges::nth_element(items, items.begin() + static_cast<Index>(half), {}, &Item::value);
    DoubleDouble sum;  // Not a long double, which on Apple's processors is only a double.
    for (const Item& item : items.first(half)) sum.add(item.weight);
    const double lower = sum.value();
    items = lower >= wanted ? items.first(half) : items.subspan(half);
    if (lower < wanted) wanted -= lower;
  }
  return items[0].value;
}

Band collect(const Column& truth, const Column& prediction, const Weights& weights, double low,
             double high) {
  return reduce_chunks(partition_by_cost(truth.size, 3, kBlock), [&](Range chunk) {
    Band part;
    double scratch[3][kBlock];
    Item kept[kBlock];
    for_each_block(chunk, kBlock, [&](Range rows) {
      const double* y = truth.read(rows, scratch[0]);
      const double* z = prediction.read(rows, scratch[1]);
      const double* w = read_weights(weights, rows, scratch[2]);
      if (!std::isfinite(kernels().sum_errors({ErrorKind::absolute}, y, z, nullptr, rows.size())))
        throw NonFinite();
      double outside[2];
      kernels().weigh_tails(y, z, w, rows.size(), low, high, outside);
      part.merge({{}, outside[0], outside[1], total_weight(w, rows.size())});
      Index count = 0;
      for (Index i = 0; i < rows.size(); ++i) {
        const Item item = kept[count] = {std::abs(y[i] - z[i]), w ? w[i] : 1};
        count += (item.value >= low) & (item.value <= high) & (item.weight > 0);
      }
      part.inside.insert(part.inside.end(), kept, kept + count);
    });
    return part;
  });
}

}  // namespace

// A sample brackets the median within four of its standard errors, so one pass keeps few of the
// rows. Of size n^(2/3), it is about as large as they are. Should the bracket miss, a second pass
// keeps them all.
double median_absolute_error(const Column& truth, const Column& prediction,
                             const Weights& weights) {
  std::vector<Item> sample;
  double sampled = 0;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): results must repeat.
  const auto size = std::min(kMostSampled, static_cast<Index>(std::pow(truth.size, 2.0 / 3)));
  for (Index k = 0; truth.size > 2 * kBlock && k < size; ++k) {
    const auto row = static_cast<Index>(random() % static_cast<std::uint64_t>(truth.size));
    sample.push_back({std::abs(truth[row] - prediction[row]), weights ? (*weights)[row] : 1});
    if (!std::isfinite(sample.back().value)) throw NonFinite();
    sampled += sample.back().weight;
  }
  const double margin = (weights ? 4 : 2) / std::sqrt(size);
  // Weights such as 0.1 split in half only up to rounding.
  constexpr double kRounding = 1e-13;
  Band band;
  if (sampled > 0) {
    band = collect(truth, prediction, weights, select(sample, (0.5 - margin) * sampled),
                   select(sample, (0.5 + margin) * sampled));
  }
  if (std::max(band.below, band.above) >= (0.5 - 2 * kRounding) * band.total)
    band = collect(truth, prediction, weights, 0, INFINITY);
  return select(band.inside, (0.5 - kRounding) * band.total - band.below) / 2 +
         select(band.inside, (0.5 + kRounding) * band.total - band.below) / 2;
}

}  // namespace fastfit
