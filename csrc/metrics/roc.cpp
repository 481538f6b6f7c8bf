#include "metrics/roc.hpp"

#include <cmath>
#include <limits>

#include "runtime/errors.hpp"
#include "runtime/partition.hpp"

namespace fastfit {
namespace {

// The mass of each class in a run of rows.
struct Masses {
  double positive = 0;
  double negative = 0;

  bool operator==(const Masses&) const = default;
  Masses operator+(const Masses& other) const {
    return {positive + other.positive, negative + other.negative};
  }
};

// Pairs of a positive and a negative row, by which of the two scores higher. The area is a ratio of
// these, and so is exactly 0, ½ or 1 where only one kind occurs.
struct Pairs {
  Masses masses;
  double right = 0;
  double wrong = 0;
  double ties = 0;

  // `later` holds lower scores.
  void merge(const Pairs& later) {
    right += later.right + masses.positive * later.masses.negative;
    wrong += later.wrong + masses.negative * later.masses.positive;
    ties += later.ties;
    masses = masses + later.masses;
  }
};

template <class Row>
Pairs count_pairs(std::span<const Row> rows) {
  using Mass = Row::Mass;
  Mass positive = 0;
  Mass negative = 0;
  Mass above = 0;  // Positives that outscore the current row.
  Mass right = 0;
  Mass wrong = 0;
  Mass ties = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Mass row_negative = negative_mass(rows[i]);
    const Mass row_positive = rows[i].mass() - row_negative;
    above = i > 0 && tied(rows[i], rows[i - 1]) ? above : positive;
    right += row_negative * above;
    ties += row_negative * (positive - above);
    wrong += row_positive * negative;
    positive += row_positive;
    negative += row_negative;
  }
  return {{static_cast<double>(positive), static_cast<double>(negative)},
          static_cast<double>(right),
          static_cast<double>(wrong),
          static_cast<double>(ties)};
}

// Calls visit(a row, the masses) for each run of tied rows.
template <class Row, class Visit>
void for_each_score(std::span<const Row> rows, const Visit& visit) {
  typename Row::Mass positive = 0;
  typename Row::Mass negative = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    negative += negative_mass(rows[i]);
    positive += rows[i].mass() - negative_mass(rows[i]);
    if (i + 1 < rows.size() && tied(rows[i], rows[i + 1])) continue;
    visit(rows[i], Masses{static_cast<double>(positive), static_cast<double>(negative)});
    positive = negative = 0;
  }
}

template <class Row>
double area(const ScoredLabels& input, double max_fpr) {
  RankedRows<Row> ranked(input);
  std::vector<Pairs> parts(ranked.bucket_count());
  ranked.sort([&](Index b) { parts[b] = count_pairs(ranked.bucket(b)); });
  Pairs all;
  for (const Pairs& part : parts) all.merge(part);
  // Constant and perfect scores have the same corrected area under any limit.
  const bool uniform = all.wrong == 0 && (all.right == 0 || all.ties == 0);
  if (max_fpr == 1 || uniform)
    return (all.right + all.ties / 2) / (all.right + all.wrong + all.ties);

  // Whole buckets up to the limit, then single scores; the last is cut along its own slope.
  const double limit = max_fpr * all.masses.negative;
  Pairs before;
  Index b = 0;
  for (; b + 1 < ranked.bucket_count(); ++b) {
    if (before.masses.negative + parts[b].masses.negative > limit) break;
    before.merge(parts[b]);
  }
  for_each_score(ranked.bucket(b), [&](const Row& /*row*/, Masses step) {
    const double room = std::max(limit - before.masses.negative, 0.0);
    if (step.negative > room) step = {step.positive * (room / step.negative), room};
    before.merge({.masses = step, .ties = step.positive * step.negative});
  });
  const double height = (before.right + before.ties / 2) / (all.masses.positive * limit);
  return (1 + (std::min(height, 1.0) - max_fpr / 2) / (1 - max_fpr / 2)) / 2;
}

// What a bucket adds to the curve: a point for each run of equal steps, at the run's end.
struct Segment {
  Masses masses;
  Masses first_step;
  Masses last_step;
  Index points = 0;
  Masses before;
  Index place = 0;
};

// Calls visit(a row, the masses so far, the points so far) for each score.
template <class Row, class Visit>
Segment walk_segment(std::span<const Row> rows, bool merge_runs, bool opens_curve,
                     const Visit& visit) {
  Segment segment;
  Index scores = 0;
  for_each_score(rows, [&](const Row& row, Masses step) {
    if (scores == 0) segment.first_step = step;
    // As in scikit-learn, the highest score's point always stays.
    const bool starts = (step.positive != segment.last_step.positive) |
                        (step.negative != segment.last_step.negative) | !merge_runs |
                        (opens_curve & (scores == 1));
    ++scores;
    segment.points += starts;
    segment.last_step = step;
    segment.masses = segment.masses + step;
    visit(row, segment.masses, segment.points);
  });
  if (opens_curve && scores == 1) segment.last_step = {};
  return segment;
}

template <class Row>
RocCurve curve(const ScoredLabels& input, bool drop_intermediate) {
  RankedRows<Row> ranked(input);
  Index first = 0;
  while (ranked.bucket(first).empty()) ++first;
  const auto walk = [&](Index b, const auto& visit) {
    return walk_segment(ranked.bucket(b), drop_intermediate, b == first, visit);
  };
  std::vector<Segment> segments(ranked.bucket_count());
  ranked.sort([&](Index b) { segments[b] = walk(b, [](const Row&, Masses, Index) {}); });

  Masses total;
  Index size = 1;
  Segment* previous = nullptr;
  for (Segment& segment : segments) {
    if (segment.points == 0) continue;
    if (previous && drop_intermediate && previous->last_step == segment.first_step) {
      --previous->points;  // Its last run ends in this bucket.
      --size;
    }
    segment.before = total;
    segment.place = size;
    total = total + segment.masses;
    size += segment.points;
    previous = &segment;
  }

  RocCurve result{Buffer<double>(size), Buffer<double>(size), Buffer<double>(size)};
  const auto write = [&](Index at, Masses masses, double threshold) {
    result.false_positive_rate[at] = masses.negative / total.negative;
    result.true_positive_rate[at] = masses.positive / total.positive;
    result.thresholds[at] = threshold;
  };
  write(0, {}, std::numeric_limits<double>::infinity());
  for_each_chunk(
      partition_by_cost(ranked.bucket_count(), 4 * input.scores.size / ranked.bucket_count()),
      [&](Range chunk) {
        for (Index b = chunk.begin; b < chunk.end; ++b) {
          const Segment segment = segments[b];
          // Each score of a run overwrites the run's point, which saves an unpredictable branch.
          walk(b, [&](const Row& row, Masses masses, Index point) {
            if (point > segment.points) return;
            write(segment.place + point - 1, segment.before + masses, ranked.score(b, row));
          });
        }
      });
  return result;
}

}  // namespace

double roc_area(const ScoredLabels& input, double max_fpr) {
  return input.weights ? area<WeightedRow>(input, max_fpr) : area<CountedRow>(input, max_fpr);
}

RocCurve roc_curve(const ScoredLabels& input, bool drop_intermediate) {
  return input.weights ? curve<WeightedRow>(input, drop_intermediate)
                       : curve<CountedRow>(input, drop_intermediate);
}

void Trapezoids::merge(const Trapezoids& other) {
  area += other.area;
  rises |= other.rises;
  falls |= other.falls;
}

Trapezoids sum_trapezoids(const Column& x, const Column& y) {
  constexpr Index kBlock = 512;
  const Trapezoids total =
      reduce_chunks(partition_by_cost(x.size - 1, 2, kBlock), [&](Range chunk) {
        Trapezoids part;
        double scratch[2][kBlock + 1];
        double widths[kBlock];
        for_each_block(chunk, kBlock, [&](Range steps) {
          const double* xs = x.read({steps.begin, steps.end + 1}, scratch[0]);
          const double* ys = y.read({steps.begin, steps.end + 1}, scratch[1]);
          for (Index i = 0; i < steps.size(); ++i) {
            widths[i] = xs[i + 1] - xs[i];
            part.rises |= widths[i] > 0;
            part.falls |= widths[i] < 0;
          }
          part.area += (kernels().dot(widths, ys, steps.size()) +
                        kernels().dot(widths, ys + 1, steps.size())) /
                       2;
        });
        return part;
      });
  if (!std::isfinite(total.area)) throw NonFinite();
  return total;
}

}  // namespace fastfit
