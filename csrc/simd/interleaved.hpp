// Kernels on tables that hold the values of all outputs side by side.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

// Scattered loads fill the queue that the processor's own prefetching needs, so a stream of entries
// is asked for this far ahead. Products with a matrix that is out of cache are 1.7 times faster.
constexpr std::uintptr_t kBytesAhead = 2048;

FASTFIT_INLINE void prefetch_ahead(const void* stream) {
  __builtin_prefetch(
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the array's end.
      reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(stream) + kBytesAhead));
}

// How the stored values are read. Only the general form costs any test.
enum class Reading : std::uint8_t { plain, squared, general };

template <Reading kReading>
FASTFIT_INLINE double value_at(const CompressedLines& x, Index line, Index e) {
  if constexpr (kReading == Reading::plain) return x.values[e];
  if constexpr (kReading == Reading::squared) return x.values[e] * x.values[e];
  const double value = x.values[e] - (x.index_shift ? x.index_shift[x.indices[e]] : 0) -
                       (x.line_shift ? x.line_shift[line] : 0);
  return x.squared ? value * value : value;
}

// Lane i is read(i). The processors' own gathers are no quicker.
template <class Read, int... kLane>
FASTFIT_INLINE Vec read_lanes(const Read& read, std::integer_sequence<int, kLane...> /*lanes*/) {
  return Vec{read(kLane)...};
}

template <class Read>
FASTFIT_INLINE Vec read_lanes(const Read& read) {
  return read_lanes(read, std::make_integer_sequence<int, kLanes>{});
}

// Lines of a few entries, as most columns of text are, would leave most lanes idle. So their
// entries are read as one run, in which no line's end costs a branch.
constexpr Index kShortLine = 5;
constexpr Index kMostShortEntries = 512 * kShortLine;

template <Reading kReading>
void gather_short(const CompressedLines& x, const double* table, double* out) {
  const Index first = x.starts[0];
  const Index entries = x.starts[x.count] - first;
  std::int32_t line_begun[kMostShortEntries + 1];
  __builtin_memset(line_begun, 0, (entries + 1) * sizeof *line_begun);
  for (std::int32_t line = 0; line < x.count; ++line) {
    line_begun[x.starts[line] - first] = line;
    out[line] = 0;
  }
  // The narrowest vector, in which a mask restarts the sum.
  using Narrow = double __attribute__((vector_size(16)));
  using NarrowMask = decltype(Narrow{} < Narrow{});
  Narrow total = {};
  std::int32_t line = 0;
  for (Index at = 0, e = first; at < entries; ++at, ++e) {
    line = line_begun[at] > line ? line_begun[at] : line;
    const NarrowMask kept = {-static_cast<std::int64_t>(line_begun[at] == 0)};
    total = reinterpret_cast<Narrow>(reinterpret_cast<NarrowMask>(total) & kept) +
            Narrow{value_at<kReading>(x, line, e) * table[x.indices[e]]};
    out[line] = total[0];
  }
}

// A line's last entries take one masked step, so that their number costs no mispredicted branch.
template <Reading kReading>
void gather_long(const CompressedLines& x, const double* table, double* out) {
  for (Index line = 0; line < x.count; ++line) {
    const Index end = x.starts[line + 1];
    Index e = x.starts[line];
    const auto entries = [&](Index first) {
      prefetch_ahead(x.values + first);
      prefetch_ahead(x.indices + first);
      if constexpr (kReading == Reading::general)
        return read_lanes([&](int lane) { return value_at<kReading>(x, line, first + lane); });
      const Vec stored = load(x.values + first);
      return kReading == Reading::squared ? stored * stored : stored;
    };
    const auto looked_up = [&](Index first) {
      return read_lanes([&](int lane) { return table[x.indices[first + lane]]; });
    };
    Vec total = {};
    for (; e + kLanes < end; e += kLanes) total = fma(entries(e), looked_up(e), total);
    if (e + kLanes <= x.starts[x.count]) {
      total += first_lanes(end - e) ? entries(e) * looked_up(e) : Vec{};
    } else {
      total += read_lanes([&](int lane) {
        return e + lane < end ? value_at<kReading>(x, line, e + lane) * table[x.indices[e + lane]]
                              : 0;
      });
    }
    out[line] = sum(total);
  }
}

// kVectors vectors of each row, of which the last may be a half.
template <Reading kReading, int kVectors, bool kWhole>
void gather_vectors(const CompressedLines& x, const double* table, Index width, double* out) {
  constexpr Step<kWhole> kLast{(kVectors - 1) * kLanes, kLanes / 2};
  for (Index line = 0; line < x.count; ++line) {
    Vec totals[kVectors] = {};
    for (Index e = x.starts[line]; e < x.starts[line + 1]; ++e) {
      const Vec value = broadcast(value_at<kReading>(x, line, e));
      const double* row = table + x.indices[e] * width;
      FASTFIT_UNROLL
      for (int v = 0; v < kVectors - 1; ++v)
        totals[v] = fma(value, load(row + v * kLanes), totals[v]);
      totals[kVectors - 1] = fma(value, kLast.load(row), totals[kVectors - 1]);
    }
    FASTFIT_UNROLL
    for (int v = 0; v < kVectors - 1; ++v) store(out + line * width + v * kLanes, totals[v]);
    kLast.store(out + line * width, totals[kVectors - 1]);
  }
}

template <Reading kReading>
void gather_as(const CompressedLines& x, const double* table, Index width, double* out) {
  if (width == 1) {
    const bool are_short =
        x.starts[x.count] - x.starts[0] <= smaller(kShortLine * x.count, kMostShortEntries);
    return (are_short ? gather_short<kReading> : gather_long<kReading>)(x, table, out);
  }
  for_each_group<8>((width + kLanes - 1) / kLanes, [&]<int count>(Width<count>, Index first) {
    const Index at = first * kLanes;
    if constexpr (kLanes > kInterleaveUnit) {
      if (at + count * kLanes > width)
        return gather_vectors<kReading, count, false>(x, table + at, width, out + at);
    }
    gather_vectors<kReading, count, true>(x, table + at, width, out + at);
  });
}

inline void gather_lines(CompressedLines x, const double* table, Index width, double* out) {
  if (x.index_shift || x.line_shift) return gather_as<Reading::general>(x, table, width, out);
  (x.squared ? gather_as<Reading::squared> : gather_as<Reading::plain>)(x, table, width, out);
}

inline void gather_slices(const Slice* slices, Index count, const SliceStep* steps,
                          const double* table, double* out) {
  constexpr Index kVectors = kStrip / kLanes;
  for (const Slice* slice = slices; slice < slices + count; ++slice) {
    const double* rows = table + slice->first_row;
    Vec totals[kVectors] = {};
    for (const SliceStep* end = steps + slice->steps; steps < end; ++steps) {
      prefetch_ahead(steps);
      FASTFIT_UNROLL
      for (Index v = 0; v < kVectors; ++v) {
        const std::uint16_t* offsets = steps->offsets + v * kLanes;
        const Vec found = read_lanes([&](int lane) { return rows[offsets[lane]]; });
        totals[v] = fma(load(steps->values + v * kLanes), found, totals[v]);
      }
    }
    FASTFIT_UNROLL
    for (Index lane = 0; lane < kStrip; ++lane)
      out[slice->lines[lane]] += totals[lane / kLanes][lane % kLanes];
  }
}

inline double curve_rows(CurvedRows rows, const double* constants, double* z, double* totals) {
  if (rows.width == 1) {
    Vec total = {};
    Vec energy = {};
    for_each_vector(rows.count, [&](auto step) {
      const Vec score = step.load(z) + constants[0];
      const Vec curved = step.load(rows.curvatures) * score;
      step.store(z, curved);
      total += curved;
      energy = fma(curved, score, energy);
    });
    totals[0] += sum(total);
    return sum(energy);
  }
  Vec energy = {};
  for (Index i = 0; i < rows.count; ++i, z += rows.width) {
    const double* p = rows.curvatures + i * rows.width;
    Vec terms = {};
    for_each_vector(rows.width, [&](auto step) {
      terms = fma(step.load(p), step.load(z) + step.load(constants), terms);
    });
    const double mean = sum(terms);
    const double weight = rows.weights[i];
    for_each_vector(rows.width, [&](auto step) {
      const Vec score = step.load(z) + step.load(constants) - mean;
      const Vec curved = weight * step.load(p) * score;
      step.store(z, curved);
      step.store(totals, step.load(totals) + curved);
      energy = fma(curved, score, energy);
    });
  }
  return sum(energy);
}

inline double advance_residual(const CgColumns& cg, double length, const double* products,
                               const double* totals) {
  Vec squares = {};
  if (cg.width == 1) {
    for_each_vector(cg.count, [&](auto step) {
      const Vec image = fma(step.load(cg.ridge), step.load(cg.direction),
                            step.load(products) - step.load(cg.means) * totals[0]);
      const Vec residual = step.load(cg.residual) - length * image;
      step.store(cg.residual, residual);
      squares = fma(residual, residual * step.load(cg.inverse_diagonal), squares);
    });
    return sum(squares);
  }
  for (Index j = 0; j < cg.count; ++j) {
    const Index at = j * cg.width;
    const Vec ridge = broadcast(cg.ridge[j]);
    const double mean = cg.means[j];
    Vec own = {};
    for_each_vector(cg.width, [&](auto step) {
      const Vec image = fma(ridge, step.load(cg.direction + at),
                            step.load(products + at) - mean * step.load(totals));
      const Vec residual = step.load(cg.residual + at) - length * image;
      step.store(cg.residual + at, residual);
      own = fma(residual, residual, own);
    });
    squares = fma(own, broadcast(cg.inverse_diagonal[j]), squares);
  }
  return sum(squares);
}

inline double turn_direction(const CgColumns& cg, double length, double kept, double* mean_scores) {
  const auto turn = [&](auto step, Index at, Vec inverse) {
    const Vec old = step.load(cg.direction + at);
    const Vec direction = fma(broadcast(kept), old, inverse * step.load(cg.residual + at));
    step.store(cg.solution + at, fma(broadcast(length), old, step.load(cg.solution + at)));
    step.store(cg.direction + at, direction);
    return direction;
  };
  Vec energy = {};
  if (cg.width == 1) {
    Vec score = {};
    for_each_vector(cg.count, [&](auto step) {
      const Vec direction = turn(step, 0, step.load(cg.inverse_diagonal));
      energy = fma(step.load(cg.ridge) * direction, direction, energy);
      score = fma(step.load(cg.means), direction, score);
    });
    mean_scores[0] += sum(score);
    return sum(energy);
  }
  for (Index j = 0; j < cg.count; ++j) {
    const Vec mean = broadcast(cg.means[j]);
    const Vec inverse = broadcast(cg.inverse_diagonal[j]);
    Vec squares = {};
    for_each_vector(cg.width, [&](auto step) {
      const Vec direction = turn(step, j * cg.width, inverse);
      squares = fma(direction, direction, squares);
      step.store(mean_scores, fma(mean, direction, step.load(mean_scores)));
    });
    energy = fma(broadcast(cg.ridge[j]), squares, energy);
  }
  return sum(energy);
}

}  // namespace
}  // namespace fastfit
