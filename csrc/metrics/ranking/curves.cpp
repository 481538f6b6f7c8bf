#include "metrics/ranking/curves.hpp"

#include <cmath>
#include <limits>

#include "metrics/ranking/score_steps.hpp"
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

// Calls visit(the rank, the masses so far, the points so far) for each score.
template <class Row, class Visit>
Segment walk_segment(const Bucket<Row>& bucket, bool merge_runs, bool opens_curve,
                     const Visit& visit) {
  Segment segment;
  Index scores = 0;
  for_each_score(bucket, [&](std::uint64_t rank, Masses step) {
    if (scores == 0) segment.first_step = step;
    // As in scikit-learn, the highest score's point always stays.
    const bool starts = (step.positive != segment.last_step.positive) |
                        (step.negative != segment.last_step.negative) | !merge_runs |
                        (opens_curve & (scores == 1));
    ++scores;
    segment.points += starts;
    segment.last_step = step;
    segment.masses = segment.masses + step;
    visit(rank, segment.masses, segment.points);
  });
  if (opens_curve && scores == 1) segment.last_step = {};
  return segment;
}

template <class Row>
RankingCurve curve(const ScoredLabels& input, CurveKind kind, bool drop_intermediate) {
  RankedRows<Row> ranked(input, Visits::several);
  std::vector<Segment> segments(ranked.bucket_count());
  Index first = -1;  // The first bucket that has rows, once that is known.
  const auto measure = [&](Index b, const Bucket<Row>& bucket) {
    segments[b] =
        walk_segment(bucket, drop_intermediate, b == first, [](std::uint64_t, Masses, Index) {});
  };
  ranked.visit_all(measure);
  first = std::ranges::find_if(segments, [](const Segment& s) { return s.points > 0; }) -
          segments.begin();
  ranked.visit_some({&first, 1}, measure);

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

  RankingCurve result{Buffer<double>(size), Buffer<double>(size), Buffer<double>(size)};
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
  const Type type = input.scores.values.type;
  ranked.visit_all([&](Index b, const Bucket<Row>& bucket) {
    const Segment segment = segments[b];
    // Each score of a run overwrites the run's point, which saves an unpredictable branch.
    const auto write_point = [&](std::uint64_t rank, Masses masses, Index point) {
      if (point > segment.points) return;
      write(segment.place + point - 1, segment.before + masses, score_of(rank, type));
    };
    walk_segment(bucket, drop_intermediate, b == first, write_point);
  });
  return result;
}

}  // namespace

RankingCurve trace_curve(const ScoredLabels& input, CurveKind kind, bool drop_intermediate) {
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
