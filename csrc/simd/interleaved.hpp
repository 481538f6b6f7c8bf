// Kernels on tables that hold the values of all outputs side by side.
#pragma once

#include "simd/vector.hpp"

namespace fastfit {
namespace {

// How the stored values of one line are read. The plain form costs no test.
template <bool kPlain>
struct LineValues {
  const CompressedLines& x;
  Index line;

  FASTFIT_INLINE double at(Index e) const {
    if constexpr (kPlain) return x.values[e];
    const double value = x.values[e] - (x.index_shift ? x.index_shift[x.indices[e]] : 0) -
                         (x.line_shift ? x.line_shift[line] : 0);
    return x.squared ? value * value : value;
  }
};

// Lane i is read(i). The processors' own gathers are no quicker.
template <class Read, int... kLane>
FASTFIT_INLINE Vec read_lanes(const Read& read, std::integer_sequence<int, kLane...> /*lanes*/) {
  return Vec{read(kLane)...};
}

template <class Read>
FASTFIT_INLINE Vec read_lanes(const Read& read) {
  return read_lanes(read, std::make_integer_sequence<int, kLanes>{});
}

// Most columns of text have a few entries. Each of those takes one masked step, so that their
// lengths cost no mispredicted branch.
template <bool kPlain>
void gather_one(const CompressedLines& x, const double* table, double* out) {
  for (Index line = 0; line < x.count; ++line) {
    const LineValues<kPlain> values{x, line};
    const Index end = x.starts[line + 1];
    Index e = x.starts[line];
    const auto entries = [&](Index first) {
      return kPlain ? load(x.values + first)
                    : read_lanes([&](int lane) { return values.at(first + lane); });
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
        return e + lane < end ? values.at(e + lane) * table[x.indices[e + lane]] : 0;
      });
    }
    out[line] = sum(total);
  }
}

// kVectors vectors of each row, of which the last may be a half.
template <bool kPlain, int kVectors, bool kWhole>
void gather_vectors(const CompressedLines& x, const double* table, Index width, double* out) {
  constexpr Step<kWhole> kLast{(kVectors - 1) * kLanes, kLanes / 2};
  for (Index line = 0; line < x.count; ++line) {
    const LineValues<kPlain> values{x, line};
    Vec totals[kVectors] = {};
    for (Index e = x.starts[line]; e < x.starts[line + 1]; ++e) {
      const Vec value = broadcast(values.at(e));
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

template <bool kPlain>
void gather_as(const CompressedLines& x, const double* table, Index width, double* out) {
  if (width == 1) return gather_one<kPlain>(x, table, out);
  for_each_group<8>((width + kLanes - 1) / kLanes, [&]<int count>(Width<count>, Index first) {
    const Index at = first * kLanes;
    if constexpr (kLanes > kInterleaveUnit) {
      if (at + count * kLanes > width)
        return gather_vectors<kPlain, count, false>(x, table + at, width, out + at);
    }
    gather_vectors<kPlain, count, true>(x, table + at, width, out + at);
  });
}

inline void gather_lines(CompressedLines x, const double* table, Index width, double* out) {
  const bool is_plain = !x.index_shift && !x.line_shift && !x.squared;
  (is_plain ? gather_as<true> : gather_as<false>)(x, table, width, out);
}

inline void gather_slices(const Slice* slices, Index count, const SliceStep* steps,
                          const double* table, double* out) {
  constexpr Index kVectors = kStrip / kLanes;
  for (const Slice* slice = slices; slice < slices + count; ++slice) {
    const double* rows = table + slice->first_row;
    Vec totals[kVectors] = {};
    for (const SliceStep* end = steps + slice->steps; steps < end; ++steps) {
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
