#include "model/objectives/linear_objective.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "model/curvature/row_curvature.hpp"
#include "model/hessian_free/scored_rows.hpp"
#include "runtime/interrupt.hpp"

namespace fastfit {
namespace {

double factoring_cost(Index variables) {
  const auto size = static_cast<double>(variables);
  return size * size * (size / 100 + 8);
}

}  // namespace

struct LinearObjective::Sums {
  Matrix products;  // (X − shift)ᵀ·d for each output.
  Vector totals;    // As Kernels::weigh_losses lays them out.

  void merge(const Sums& other) {
    axpy(1, other.products.values(), products.values());
    axpy(1, other.totals, totals);
  }
};

// One thread's walk over runs of rows. It gathers runs until a block is full, and then calls
// use(block, weights, runs) with the block's losses.
class LinearObjective::Pass {
 public:
  Pass(const LinearObjective& objective, const LinearModel& model, Index rows)
      : objective_(objective),
        data_(objective.data_),
        model_(model),
        outputs_(model.coef.cols()),
        capacity_(
            std::min(rows, objective.family_.traits.in_host ? kHostRows : data_.x.block_rows())),
        storage_(padded(capacity_) + kStrip, 4 + 3 * outputs_) {}

  template <class Use>
  void add(Range rows, const Use& use) {
    for_each_block(rows, data_.x.block_rows(), [&](Range run) {
      if (filled_ + run.size() > capacity_) flush(use);
      append(run);
    });
  }

  template <class Use>
  void flush(const Use& use) {
    if (filled_ == 0) return;
    const LossBlock block{.y = &storage_(0, kTargets),
                          .z = &storage_(0, kPredictions),
                          .value = &storage_(0, kValues),
                          .gradient = &storage_(0, kPredictions + outputs_),
                          .curvature = &storage_(0, kPredictions + 2 * outputs_),
                          .rows = filled_,
                          .stride = storage_.rows()};
    objective_.family_.evaluate(block);
    use(block, data_.weights ? &storage_(0, kWeights) : nullptr, runs_);
    runs_.clear();
    filled_ = 0;
  }

  template <class Use>
  void run(const RowSample& sample, const Use& use) {
    if (sample.every == 1) add(sample.rows, use);
    for (Index k = 0; sample.every > 1 && k < sample.blocks(); ++k) add(sample.block(k), use);
    flush(use);
  }

  Sums empty_sums() const { return {Matrix(model_.coef.rows(), outputs_), Vector(3 + outputs_)}; }

  auto add_to(Sums& sums) const {
    return [&](const LossBlock& block, const double* weights, const std::vector<Range>& runs) {
      kernels().weigh_losses(block, outputs_, weights, sums.totals.data());
      const double* d = block.gradient;
      for (const Range run : runs) {
        data_.x.project(run, objective_.shift_, {d, block.stride, outputs_},
                        {sums.products.data(), sums.products.rows(), outputs_}, Ahead::second_half);
        d += run.size();
      }
    };
  }

 private:
  // A call into Python costs as much as some hundreds of rows.
  static constexpr Index kHostRows = 8192;
  // The hardware does not fetch ahead of so few values between blocks of X. Waiting for y took a
  // tenth of a pass over 100 columns.
  static constexpr Index kShortRun = 128;
  enum StorageColumn : std::uint8_t { kTargets, kWeights, kOffsets, kValues, kPredictions };

  void append(Range run) {
    const Index count = run.size();
    const auto read = [&](const Column& from, StorageColumn to) {
      if (count <= kShortRun && run.end + 2 * count <= from.size) {
        const Span ahead = from.span({run.end + count, run.end + 2 * count});
        for (const char* at = ahead.begin; at < ahead.end; at += 64) __builtin_prefetch(at, 0, 2);
      }
      kernels().to_doubles(from.from(run.begin), count, &storage_(filled_, to));
      return &storage_(filled_, to);
    };
    double* y = read(data_.targets[0], kTargets);
    if (const double shift = objective_.coordinates_.y_shift(); shift != 0) {
      for (Index i = 0; i < count; ++i) y[i] -= shift;
    }
    if (data_.weights) read(*data_.weights, kWeights);
    const bool has_own_targets = outputs_ > 1 && objective_.family_.traits.is_quadratic;
    const bool has_offsets = data_.targets.size() > 1 && !has_own_targets;
    const double* offsets = has_offsets ? read(data_.targets[1], kOffsets) : nullptr;
    for (Index k = 0; k < outputs_; ++k) {
      double* z = &storage_(filled_, kPredictions + k);
      const double shift = has_own_targets ? objective_.coordinates_.y_shift() : 0;
      std::fill_n(z, padded(count), model_.intercept[k] + shift);
      if (has_own_targets) kernels().axpy(-1, read(data_.targets[k], kOffsets), z, count);
      if (offsets) kernels().axpy(1, offsets, z, count);
    }
    data_.x.multiply(run, objective_.shift_, {model_.coef.data(), model_.coef.rows(), outputs_},
                     {&storage_(filled_, kPredictions), storage_.rows(), outputs_},
                     Ahead::first_half);
    runs_.push_back(run);
    filled_ += count;
  }

  const LinearObjective& objective_;
  const Dataset& data_;
  const LinearModel& model_;
  Index outputs_;
  Index capacity_;
  Matrix storage_;
  std::vector<Range> runs_;
  Index filled_ = 0;
};

LinearObjective::LinearObjective(const Dataset& data, const Coordinates& coordinates,
                                 const Family& family)
    : Objective(coordinates),
      data_(data),
      family_(family),
      shift_(data.x.shift_argument(coordinates.scaling().shift)),
      solves_by_rows_(solves_by_rows(data, coordinates)) {}

Partition LinearObjective::chunks(const RowSample& sample) const {
  if (family_.traits.in_host) return {sample.blocks(), sample.blocks()};
  const Index rows = data_.x.row_chunks(family_.traits.outputs, family_.traits.cost).chunk_size;
  return {sample.blocks(), ceil_div(rows, kPanelRows)};
}

Evaluation LinearObjective::finish(const Sums& sums, double weight) const {
  weight = std::max(weight, std::numeric_limits<double>::min());  // A sample may have none.
  Evaluation result{sums.totals[0] / weight, Vector(coordinates_.size()),
                    std::sqrt(sums.totals[1] / weight)};
  for (Index k = 0; k < coordinates_.outputs(); ++k) {
    coordinates_.gradient_from(sums.products.column(k), sums.totals[3 + k],
                               std::span(result.gradient).subspan(k * coordinates_.stride()));
  }
  scale_by(1 / weight, result.gradient);
  return result;
}

Evaluation LinearObjective::evaluate(std::span<const double> point, Index every) const {
  const LinearModel model = coordinates_.to_shifted(point);
  const RowSample sample{{0, rows()}, every};
  const Sums sums = reduce_chunks(chunks(sample), [&](Range blocks) {
    Pass pass(*this, model, rows());
    Sums part = pass.empty_sums();
    pass.run(sample.slice(blocks), pass.add_to(part));
    return part;
  });
  check_interrupt();
  return finish(sums, sums.totals[2]);
}

Evaluation LinearObjective::evaluate_batch(std::span<const double> point,
                                           std::span<const Range> runs) const {
  const LinearModel model = coordinates_.to_shifted(point);
  Index count = 0;
  for (const Range run : runs) count += run.size();
  const Index run_cost = family_.traits.in_host ? 0 : runs[0].size() * data_.x.row_cost();
  const Sums sums = reduce_chunks(
      partition_by_cost(std::ssize(runs), run_cost, run_cost ? 1 : count), [&](Range chunk) {
        Pass pass(*this, model, count);
        Sums part = pass.empty_sums();
        for (const Range run : runs.subspan(chunk.begin, chunk.size()))
          pass.add(run, pass.add_to(part));
        pass.flush(pass.add_to(part));
        return part;
      });
  check_interrupt();
  return finish(sums, coordinates_.summary().weight * count / rows());
}

void LinearObjective::scan(std::span<const double> point, const RowSample& sample,
                           const Visit& visit) const {
  const LinearModel model = coordinates_.to_shifted(point);
  for_each_chunk(chunks(sample), [&](Range blocks) {
    Index place = blocks.begin * kPanelRows;
    Pass(*this, model, rows())
        .run(sample.slice(blocks), [&](const LossBlock& block, const double* weights, const auto&) {
          visit(place, block, weights);
          place += block.rows;
        });
  });
}

std::unique_ptr<ScoredRows> LinearObjective::scored_rows() const {
  if (!data_.x.can_gather() || family_.traits.in_host) return nullptr;
  return std::make_unique<ScoredRows>(data_, coordinates_, family_);
}

Extremes LinearObjective::extremes(std::span<const double> point) const {
  Extremes all;
  std::mutex mutex;
  scan(point, {{0, rows()}}, [&](Index, const LossBlock& block, const double* weights) {
    Extremes part;
    for (Index i = 0; i < block.rows; ++i) {
      if (weights && weights[i] == 0) continue;
      part.worst_loss = std::max(part.worst_loss, block.value[i]);
      for (Index k = 0; k < coordinates_.outputs(); ++k) {
        part.least_curvature =
            std::min(part.least_curvature, block.curvature[k * block.stride + i]);
      }
    }
    const std::scoped_lock lock(mutex);
    all.merge(part);
  });
  return all;
}

double LinearObjective::pass_cost(Index every) const {
  const Index outputs = coordinates_.outputs();
  const double loss_time = family_.traits.in_host ? 30 : 4;
  const double per_row = data_.x.product_time(outputs) + loss_time * outputs;
  return per_row * rows() / every + 20.0 * coordinates_.size() + 1000;
}

double LinearObjective::gram_cost(Index every) const {
  const auto width = static_cast<double>(padded(coordinates_.stride()));
  return data_.x.gram_time() * rows() / every + 4 * width * width;
}

double LinearObjective::hessian_cost(Index every) const {
  const auto outputs = static_cast<double>(coordinates_.outputs());
  const double grams = std::max(1.0, outputs * (outputs - 1) / 2);
  return pass_cost(every) + grams * gram_cost(every) + factoring_cost(coordinates_.size());
}

double LinearObjective::output_blocks_cost(Index every) const {
  return pass_cost(every) +
         coordinates_.outputs() * (gram_cost(every) + factoring_cost(coordinates_.stride()));
}

}  // namespace fastfit
