#include "metrics/classification/confusion.hpp"

#include <algorithm>

#include "metrics/labels/labels.hpp"
#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

class PairCounter {
 public:
  void update(Range rows, const std::uint64_t* a, const std::uint64_t* b, const double* weights) {
    if (table_.size() <= kFewLabels && try_known(rows.size(), a, b, weights)) return;
    for (Index i = 0; i < rows.size(); ++i)
      add({a[i], b[i]}, rows.begin + i, weights ? weights[i] : 1);
  }

  void merge(const PairCounter& other) {
    for (const auto& [key, at] : other.table_.entries())
      add(key, other.pairs.rows[at], other.pairs.weights[at]);
  }

  LabelPairs pairs;

 private:
  void add(const KeyPair& key, Index row, double weight) {
    const Index at = table_.insert(key, table_.size());
    if (at == std::ssize(pairs.rows)) {
      pairs.rows.push_back(row);
      pairs.weights.push_back(0);
    }
    pairs.weights[at] += weight;
  }

  // Takes in a block if it has no new pair.
  bool try_known(Index count, const std::uint64_t* a, const std::uint64_t* b,
                 const double* weights) {
    double sums[kFewLabels];
    Index known = 0;
    for (const auto& [key, at] : table_.entries()) {
      known += kernels().weigh_pair(a, b, key.first, key.second, weights, count, &sums[at]);
    }
    for (Index at = 0; known == count && at < table_.size(); ++at) pairs.weights[at] += sums[at];
    return known == count;
  }

  KeyTable<KeyPair> table_;
};

}  // namespace

LabelPairs count_label_pairs(const Column& truth, const Column& prediction,
                             const Weights& weights) {
  return reduce_chunks(
             partition_by_cost(truth.size, 2, kLabelBlock),
             [&](Range chunk) {
               PairCounter part;
               alignas(64) std::uint64_t keys[2][kLabelBlock];
               alignas(64) double scratch[kLabelBlock];
               for_each_block(chunk, kLabelBlock, [&](Range rows) {
                 if (!kernels().to_keys(truth.from(rows.begin), rows.size(), keys[0]) ||
                     !kernels().to_keys(prediction.from(rows.begin), rows.size(), keys[1]))
                   throw NonFinite();
                 part.update(rows, keys[0], keys[1], read_weights(weights, rows, scratch));
               });
               return part;
             })
      .pairs;
}

}  // namespace fastfit
