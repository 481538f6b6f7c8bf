#include "model/families/deviance.hpp"

#include <algorithm>
#include <stdexcept>

#include "runtime/partition.hpp"

namespace fastfit {

Vector total_deviances(const Family& family, std::span<const double> y,
                       std::span<const double> scores, Index models,
                       std::span<const double> weights) {
  constexpr Index kBlockRows = 128;
  const Index outputs = family.traits.outputs;
  const Index width = models * outputs;
  if (std::ssize(scores) != std::ssize(y) * width || weights.size() != y.size())
    throw std::invalid_argument("the scores or the weights have the wrong shape");

  const auto sum_chunk = [&](Range chunk) {
    Vector totals(models);
    Vector targets(kBlockRows);
    Vector least(kBlockRows);
    Matrix z(kBlockRows, outputs);
    Matrix found(kBlockRows, 1 + 2 * outputs);
    for_each_block(chunk, kBlockRows, [&](Range rows) {
      const LossBlock block{targets.data(),         z.data(),    found.data(), &found(0, 1),
                            &found(0, 1 + outputs), rows.size(), kBlockRows};
      std::copy_n(&y[rows.begin], rows.size(), targets.begin());
      for (Index i = 0; i < rows.size(); ++i) least[i] = family.least_loss(targets[i]);
      for (Index model = 0; model < models; ++model) {
        for (Index k = 0; k < outputs; ++k) {
          const double* from = &scores[rows.begin * width + model * outputs + k];
          for (Index i = 0; i < rows.size(); ++i) z(i, k) = from[i * width];
        }
        family.evaluate(block);
        kernels().axpy(-1, least.data(), block.value, rows.size());
        double sums[3] = {};
        kernels().weigh_losses(block, 0, &weights[rows.begin], sums);
        totals[model] += 2 * sums[0];
      }
    });
    return totals;
  };
  const Partition chunks = partition_by_cost(std::ssize(y), family.traits.cost * width, kBlockRows);
  return reduce_chunks(chunks, sum_chunk,
                       [](Vector& total, const Vector& part) { axpy(1, part, total); });
}

}  // namespace fastfit
