#include "metrics/curves.hpp"

#include <cmath>
#include <limits>

#include "metrics/score_steps.hpp"
#include "runtime/errors.hpp"

namespace fastfit {
namespace {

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
Curve curve(const ScoredLabels& input, CurveKind kind, bool drop_intermediate) {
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

  Curve result{Buffer<double>(size), Buffer<double>(size), Buffer<double>(size)};
  const Masses unit = kind == CurveKind::counts ? Masses{1, 1} : total;
  const auto write = [&](Index at, Masses masses, double threshold) {
    result.x[at] = kind == CurveKind::precision_recall
                       ? masses.positive / (masses.positive + masses.negative)
                       : masses.negative / unit.negative;
    result.y[at] = masses.positive / unit.positive;
    result.thresholds[at] = threshold;
  };
  write(0, {}, std::numeric_limits<double>::infinity());
  if (kind == CurveKind::precision_recall) result.x[0] = 1;
  for_each_chunk(bucket_chunks(ranked), [&](Range chunk) {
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

Curve trace_curve(const ScoredLabels& input, CurveKind kind, bool drop_intermediate) {
  return input.weights ? curve<WeightedRow>(input, kind, drop_intermediate)
                       : curve<CountedRow>(input, kind, drop_intermediate);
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
