#include "model/hessian_free/scored_rows.hpp"

#include <algorithm>
#include <cmath>

namespace fastfit {
namespace {

// The sums of a loss. Those of the outputs' derivatives follow.
enum LossSum : std::uint8_t { kValue, kSlope, kSquares, kDerivatives };

constexpr double kLossTime = 5;  // Nanoseconds a score.

}  // namespace

ScoredRows::ScoredRows(const Dataset& data, const Coordinates& coordinates, const Family& family)
    : data_(data),
      family_(family),
      x_(data.x.gathers(data.x.shift_argument(coordinates.scaling().shift),
                        interleaved_width(coordinates.outputs()))),
      width_(x_.rows.width()),
      targets_(data.rows() + kStrip),
      shares_(data.rows() + kStrip),
      scores_(data.rows() * width_),
      changes_(scores_.size()),
      derivatives_(scores_.size()),
      curvatures_(scores_.size()),
      class_weights_(data.rows()) {
  x_.rows.sum_evenly({}, [&](const Gather::Block& block) {
    const Range rows = block.lines;
    double scratch[kMaxBlockRows];
    const double* y = data.targets[0].read(rows, scratch);
    for (Index i = 0; i < rows.size(); ++i) targets_[rows.begin + i] = y[i] - coordinates.y_shift();
    const double* weights = read_weights(data.weights, rows, scratch);
    for (Index i = 0; i < rows.size(); ++i)
      shares_[rows.begin + i] = (weights ? weights[i] : 1) / coordinates.summary().weight;
    for (Table* table : {&derivatives_, &curvatures_})
      std::fill_n(&(*table)[rows.begin * width_], rows.size() * width_, 0.0);
  });
  std::fill_n(&targets_[data.rows()], kStrip, 0.0);
}

void ScoredRows::start_at(const Table& model) {
  const auto slopes = std::span(model).first(data_.features() * width_);
  aim_along(model, std::ranges::any_of(slopes, [](double slope) { return slope != 0; }));
  scores_.swap(changes_);
  x_.rows.sum_evenly({}, [&](const Gather::Block& block) {
    const Range rows = block.lines;
    std::fill_n(&changes_[rows.begin * width_], rows.size() * width_, 0.0);
    if (data_.target_count() == 1) return;
    double scratch[kMaxBlockRows];
    const double* offsets = data_.targets[1].read(rows, scratch);
    for (Index i = 0; i < rows.size(); ++i) {
      for (Index k = 0; k < family_.traits.outputs; ++k)
        scores_[(rows.begin + i) * width_ + k] += offsets[i];
    }
  });
}

double ScoredRows::slope_in(Range rows) const {
  const Index first = rows.begin * width_;
  return kernels().dot(&derivatives_[first], &changes_[first], rows.size() * width_);
}

ScoredRows::Aim ScoredRows::aim_along(const Table& direction, bool has_slopes) {
  const double* intercepts = &direction[data_.features() * width_];
  const auto multiply = [&](const Gather::Block& block) {
    double* changes = &changes_[block.lines.begin * width_];
    if (has_slopes) {
      x_.rows.multiply(block.lines, direction.data(), changes);
    } else {
      std::fill_n(changes, block.lines.size() * width_, 0.0);
    }
    double largest = block.largest;
    for (Index k = 0; k < family_.traits.outputs; ++k) {
      for (Index i = block.lines.begin; i < block.lines.end; ++i) {
        double& change = changes_[i * width_ + k];
        change = shares_[i] > 0 ? change + intercepts[k] : 0;
        largest = std::max(largest, std::abs(change));
      }
    }
    block.largest = largest;
    block.sums[0] += slope_in(block.lines);
  };
  const Gather::Totals totals = x_.rows.sum({.sums = 1}, multiply);
  return {totals.largest, totals.sums[0]};
}

void ScoredRows::advance(double step) {
  enum Sum : std::uint8_t { kChangeSquares, kScoreSquares, kScores };
  const Index outputs = family_.traits.outputs;
  const auto move = [&](const Gather::Block& block) {
    const Index first = block.lines.begin * width_;
    kernels().axpy(step, &changes_[first], &scores_[first], block.lines.size() * width_);
    for (Index k = 0; k < outputs; ++k) {
      double change_squares = 0;
      double score_squares = 0;
      double scores = 0;
      for (Index i = block.lines.begin, at = first + k; i < block.lines.end; ++i, at += width_) {
        const double weighted = shares_[i] * scores_[at];
        change_squares += shares_[i] * square(changes_[at]);
        score_squares += weighted * scores_[at];
        scores += weighted;
      }
      block.sums[kChangeSquares] += change_squares;
      block.sums[kScoreSquares] += score_squares;
      block.sums[kScores + k] += scores;
    }
  };
  const Vector sums = x_.rows.sum_evenly({.sums = kScores + outputs, .value_time = 2}, move).sums;
  const auto means = std::span(sums).subspan(kScores);
  last_change_ = step * std::sqrt(sums[kChangeSquares] / outputs);
  travel_ += last_change_;
  spread_ = std::sqrt(std::max(sums[kScoreSquares] - dot(means, means), 0.0) / outputs);
}

// A family takes a vector for each output, so the block goes to that layout and back.
void ScoredRows::add_losses(const Gather::Block& block, double step) {
  const Index outputs = family_.traits.outputs;
  const Index first = block.lines.begin;
  const Index rows = block.lines.size();
  const Index stride = padded(rows);
  double* z = block.scratch;
  const LossBlock found{.y = &targets_[first],
                        .z = z,
                        .value = z + 3 * outputs * stride,
                        .gradient = z + outputs * stride,
                        .curvature = z + 2 * outputs * stride,
                        .rows = rows,
                        .stride = stride};
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0, at = first * width_ + k; i < rows; ++i, at += width_)
      z[k * stride + i] = scores_[at] + step * changes_[at];
    std::fill(z + k * stride + rows, z + (k + 1) * stride, 0.0);
  }
  family_.evaluate(found);

  const double* shares = &shares_[first];
  if (outputs > 1) std::copy_n(shares, rows, &class_weights_[first]);
  // A row far on the wrong side has a slope and no curvature, and would ask for a step that the
  // line search cuts to nothing. The floor fades with the steps, so that the last are Newton's own.
  // It saves a fifth of the products on film titles under a weak ridge.
  const double floor = family_.traits.saturates ? 0.1 * std::min(last_change_, 1.0) : 0;
  Vector totals(3 + outputs);
  kernels().weigh_losses(found, outputs, shares, totals.data());
  for (Index k = 0; k < outputs; ++k) {
    for (Index i = 0, at = first * width_ + k; i < rows; ++i, at += width_) {
      derivatives_[at] = found.gradient[k * stride + i];
      const double curvature = shares[i] > 0 ? found.curvature[k * stride + i] : 0;
      curvatures_[at] = outputs == 1
                            ? std::max(shares[i] * curvature, floor * std::abs(derivatives_[at]))
                            : curvature;
    }
    block.sums[kDerivatives + k] += totals[3 + k];
  }
  block.sums[kValue] += totals[0];
  block.sums[kSquares] += totals[1];
  block.sums[kSlope] += slope_in(block.lines);
}

ScoredRows::Loss ScoredRows::loss_at(double step) {
  const Vector sums =
      x_.rows
          .sum_evenly({.sums = kDerivatives + width_, .scratch_tables = 4, .value_time = kLossTime},
                      [&](const Gather::Block& block) { add_losses(block, step); })
          .sums;
  return {sums[kValue], sums[kSlope], std::sqrt(sums[kSquares]),
          Vector(sums.begin() + kDerivatives, sums.end())};
}

CurvedRows ScoredRows::curvatures(Range rows) const {
  return {&curvatures_[rows.begin * width_], &class_weights_[rows.begin], rows.size(), width_};
}

// weight·(diag(p) − p·pᵀ) keeps its form, with q = p / (1 + slack·weight·p) over its sum for p.
void ScoredRows::relax_curvatures(const Buffer<double>& slacks) {
  x_.rows.sum_evenly({.value_time = 2}, [&](const Gather::Block& block) {
    for (Index i = block.lines.begin; i < block.lines.end; ++i) {
      double* own = &curvatures_[i * width_];
      if (width_ == 1) {
        *own /= 1 + slacks[i] * *own;
      } else if (const double factor = slacks[i] * class_weights_[i]; factor > 0) {
        double total = 0;
        for (Index k = 0; k < width_; ++k) total += own[k] /= 1 + factor * own[k];
        for (Index k = 0; k < width_; ++k) own[k] /= total;
        class_weights_[i] *= total;
      }
    }
  });
}

}  // namespace fastfit
